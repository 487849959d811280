import type { Plugin } from '../plugins/contract.js';
import { cudaPlugin } from '../plugins/cuda/plugin.js';
import { hostPlugin } from '../plugins/host/plugin.js';
import { levelZeroPlugin } from '../plugins/level-zero/plugin.js';

/** Every back end. Among devices of equal rank, those of an earlier plugin come first. */
export const plugins: Plugin[] = [levelZeroPlugin, cudaPlugin, hostPlugin];
