export { alert, alertDelivery } from './alert';
export { automation } from './automation';
export { control } from './control';
export { hostCall } from './host-call';
export { repository } from './repository';
export { run } from './run';
