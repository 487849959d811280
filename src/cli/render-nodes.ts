/** Level Zero cannot tell a GPU that it may not open from one that is not there. Linux can. */
import { accessSync, constants, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Discovery } from '../plugins/contract.js';

const INTEL = '0x8086';

function intelNodes(root: string): string[] {
  const cards = join(root, 'sys/class/drm');
  const isIntel = (name: string) => {
    const vendor = join(cards, name, 'device/vendor');
    return existsSync(vendor) && readFileSync(vendor, 'utf8').trim() === INTEL;
  };
  const names = existsSync(cards) ? readdirSync(cards).filter((name) => name.startsWith('renderD')) : [];
  return names.filter(isIntel).map((name) => join(root, 'dev/dri', name));
}

/** What keeps this user from an Intel GPU that the system has, if anything does. */
export function renderNodeObstacle(root = '/'): Discovery['absence'] {
  for (const node of intelNodes(root)) {
    if (!existsSync(node)) {
      return {
        reason: `There is an Intel GPU, but ${node} is missing.`,
        remedy: 'In a container, pass the device in, as with docker run --device /dev/dri.',
      };
    }
    try {
      accessSync(node, constants.R_OK | constants.W_OK);
    } catch {
      return {
        reason: `There is an Intel GPU, but you have no permission to open ${node}.`,
        remedy: 'Join the group that owns it, as with sudo usermod -aG render $USER, and log in again.',
      };
    }
  }
  return undefined;
}
