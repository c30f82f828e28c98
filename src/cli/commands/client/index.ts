export * from './automations';
export * from './holds';
export * from './insight';
export * from './logs';
export * from './repos';
export * from './runs';
