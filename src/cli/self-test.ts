/** Makes the checks that its arguments name on one device, in a process of its own, and sends each result to the parent. */

import { messageOf } from '../core/error.js';
import { selectDevice } from '../runtime/api/discovery.js';
import { CHECKS } from './checks/index.js';

export interface TestResult {
  name: string;
  passed: boolean;
  /** Why it failed, or else the check's remark. */
  message?: string;
}

async function main(selector: string, names: string[]): Promise<void> {
  for (const name of names) {
    const result: TestResult = { name, passed: true };
    try {
      result.message = (await CHECKS[name].run(selectDevice(selector))) ?? undefined;
    } catch (error) {
      Object.assign(result, { passed: false, message: messageOf(error) });
    }
    await new Promise((resolve) => process.send!(result, resolve));
  }
}

void main(process.argv[2], process.argv.slice(3));
