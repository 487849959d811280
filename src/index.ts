export { type ErrorCode, OffloadError } from './core/error.js';
