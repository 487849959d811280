/** A launch in a mutable command list, which can be changed after the list is closed. */
import type { Launch, LaunchCommand, Triple } from '../../contract.js';
import * as c from '../api/generated/bindings.js';
import { chain, type Handle, pack, queryAddress, wordArray } from '../api/struct.js';
import type { LevelZeroDevice } from '../device.js';
import type { MutableRoute } from '../features.js';
import { ALL_INDIRECT_ACCESS } from '../memory.js';
import type { LevelZeroKernel } from '../program/kernel.js';

const ARGUMENTS = c.ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_ARGUMENTS;
const GROUP_COUNT = c.ZE_MUTABLE_COMMAND_EXP_FLAG_GROUP_COUNT;
const GROUP_SIZE = c.ZE_MUTABLE_COMMAND_EXP_FLAG_GROUP_SIZE;
const GLOBAL_OFFSET = c.ZE_MUTABLE_COMMAND_EXP_FLAG_GLOBAL_OFFSET;
const KERNEL = c.ZE_MUTABLE_COMMAND_EXP_FLAG_KERNEL_INSTRUCTION;
const DISPATCH = ARGUMENTS | GROUP_COUNT | GROUP_SIZE | GLOBAL_OFFSET;

/** The driver sets room aside for each kernel that a launch might change to. */
const MAX_ALTERNATIVE_KERNELS = 8;

/** One update, and the capability that it needs. */
type Change = [capability: number, description: Buffer];

/**
 * What a list's launches might be able to change on this device, the most first. Intel's driver refuses to change to or
 * from a kernel that prints or makes calls, and takes some kernels in no mutable list. It tells only by failing.
 */
export function capabilitiesToTry(device: LevelZeroDevice): number[] {
  const offered = device.properties.mutableCommandFlags & (DISPATCH | KERNEL);
  return [...new Set([offered, offered & ~KERNEL])].filter((capabilities) => capabilities !== 0);
}

function differs(now: Triple, before: Triple | undefined): boolean {
  return now.some((value, axis) => value !== before?.[axis]);
}

export class MutableLaunch {
  readonly #route: MutableRoute;
  readonly #capabilities: number;
  /** As the route's functions take it. */
  readonly #list: Handle;
  readonly #id: bigint;
  /**
   * The kernels that it may run, which must be declared at the start. Only those of the same program are sure to live
   * as long as the list.
   */
  readonly #kernels: LevelZeroKernel[];
  #command: LaunchCommand;

  /** The launch itself must be the next command appended. */
  constructor(device: LevelZeroDevice, list: Handle, capabilities: number, command: LaunchCommand) {
    this.#route = device.driver.mutableRoute!;
    this.#command = command;
    this.#list = this.#route.translate(c.ZEL_HANDLE_COMMAND_LIST, list);
    const kernel = command.kernel as LevelZeroKernel;
    this.#kernels = [
      kernel,
      ...(capabilities & KERNEL ? kernel.module.siblingsOf(kernel, MAX_ALTERNATIVE_KERNELS) : []),
    ];
    this.#capabilities = (capabilities & DISPATCH) | (this.#kernels.length > 1 ? KERNEL : 0);
    this.#id = queryAddress((out) => this.#takeId(out));
  }

  /** Says whether the driver could make the change. If so, the list must be closed again. */
  change(command: LaunchCommand): boolean {
    const kernel = command.kernel as LevelZeroKernel;
    const isNewKernel = kernel !== this.#command.kernel;
    if (!this.#kernels.includes(kernel)) return false;
    // A new kernel inherits nothing.
    const changes = this.#changes(kernel, command.launch, isNewKernel ? undefined : this.#command.launch);
    if (!changes.every(([capability]) => this.#capabilities & capability)) return false;
    const { api } = this.#route;
    if (isNewKernel) {
      api.zeCommandListUpdateMutableCommandKernelsExp(
        this.#list,
        1,
        BigUint64Array.of(this.#id),
        this.#handlesOf([kernel]),
      );
    }
    if (changes.length > 0) {
      const descriptions = [pack(c.ze_mutable_commands_exp_desc_t), ...changes.map(([, description]) => description)];
      api.zeCommandListUpdateMutableCommandsExp(this.#list, chain(descriptions));
    }
    this.#command = command;
    return true;
  }

  #handlesOf(kernels: readonly LevelZeroKernel[]): BigUint64Array {
    return wordArray(kernels.map(({ handle }) => this.#route.translate(c.ZEL_HANDLE_KERNEL, handle)));
  }

  #takeId(out: BigUint64Array): void {
    const { api } = this.#route;
    const description = pack(c.ze_mutable_command_id_exp_desc_t, { flags: this.#capabilities });
    if (this.#capabilities & KERNEL) {
      for (const kernel of this.#kernels) kernel.allowIndirectAccess(ALL_INDIRECT_ACCESS);
      const handles = this.#handlesOf(this.#kernels);
      api.zeCommandListGetNextCommandIdWithKernelsExp(this.#list, description, handles.length, handles, out);
    } else {
      api.zeCommandListGetNextCommandIdExp(this.#list, description, out);
    }
  }

  #changes(kernel: LevelZeroKernel, launch: Launch, before: Launch | undefined): Change[] {
    const commandId = this.#id;
    const changes = kernel.changedArguments(launch.args, before?.args).map(({ index, size, value }): Change => {
      const argument = { commandId, argIndex: index, argSize: size, pArgValue: value };
      return [ARGUMENTS, pack(c.ze_mutable_kernel_argument_exp_desc_t, argument)];
    });
    if (differs(launch.groupCount, before?.groupCount)) {
      const pGroupCount = Uint32Array.from(launch.groupCount);
      changes.push([GROUP_COUNT, pack(c.ze_mutable_group_count_exp_desc_t, { commandId, pGroupCount })]);
    }
    if (differs(launch.groupSize, before?.groupSize)) {
      const [groupSizeX, groupSizeY, groupSizeZ] = launch.groupSize;
      changes.push([
        GROUP_SIZE,
        pack(c.ze_mutable_group_size_exp_desc_t, { commandId, groupSizeX, groupSizeY, groupSizeZ }),
      ]);
    }
    if (differs(launch.globalOffset, before?.globalOffset)) {
      const [offsetX, offsetY, offsetZ] = launch.globalOffset;
      changes.push([
        GLOBAL_OFFSET,
        pack(c.ze_mutable_global_offset_exp_desc_t, { commandId, offsetX, offsetY, offsetZ }),
      ]);
    }
    return changes;
  }
}
