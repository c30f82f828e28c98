import { runDaemon } from './daemon';
import { runWatchdog } from './unsandboxed';

const argument = process.argv[2]!;
if (argument === '--watchdog') void runWatchdog();
else runDaemon(argument);
