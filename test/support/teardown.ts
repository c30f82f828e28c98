import { removeTempFolders } from './folders';

afterAll(removeTempFolders);
