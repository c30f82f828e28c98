import type { LoggerOptions } from 'pino';

export const LOG_FORMAT: LoggerOptions = {
  timestamp: () => `,"time":"${new Date().toISOString()}"`,
  formatters: { level: (level) => ({ level }) },
};
