import { driverTest, store } from './fixtures.js';

const routes = {
  loader: { settings: [{}, {}] },
  driver: {
    settings: [
      { extensions: ['ZE_experimental_global_offset'], mutableByAddress: true },
      { extensions: ['ZE_experimental_global_offset'], mutableByAddress: true },
    ],
  },
};

for (const [route, { settings }] of Object.entries(routes)) {
  driverTest(
    `a mutable list is updated on the ${route} route`,
    { settings, sources: [store], env: { ROUTE: route } },
    ({ assert, client, ze, attempt, get, pack, view, resolveInDriver, images }) => {
      const byAddress = process.env.ROUTE === 'driver';
      const counts = {
        GetNextCommandId: 3,
        GetNextCommandIdWithKernels: 5,
        UpdateMutableCommands: 2,
        UpdateMutableCommandSignalEvent: 3,
        UpdateMutableCommandWaitEvents: 4,
        UpdateMutableCommandKernels: 4,
      };
      for (const [name, count] of byAddress ? Object.entries(counts) : [])
        resolveInDriver(client.driver, `zeCommandList${name}Exp`, count);
      const translate = (type, handle) => (byAddress ? get('zelLoaderTranslateHandle', type, handle) : handle);

      const memory = client.alloc('Host', 24);
      const words = view(memory, Int32Array, 6).fill(0);
      const module = client.module(images[0]);
      const [first, second] = ['store', 'negate'].map((name) =>
        client.kernel(module, name, [memory, Int32Array.of(1)]),
      );
      const [oldSignal, newSignal, closedGate, openGate] = Array.from({ length: 4 }, () => client.event());
      const list = client.list({ mutable: true });
      const target = translate(4, list);
      const id = get(
        'zeCommandListGetNextCommandIdWithKernelsExp',
        target,
        pack(0x20017, 0n, 0x7f),
        1,
        pack(translate(11, second)),
      );
      ze.zeCommandListAppendLaunchKernel(list, first, pack(1, 1, 1), oldSignal, 1, pack(closedGate));
      ze.zeCommandListAppendBarrier(list, 0, 0, 0);
      const plainId = get('zeCommandListGetNextCommandIdExp', target, pack(0x20017));
      ze.zeCommandListAppendLaunchKernel(list, first, pack(1, 1, 1), 0, 0, 0);
      ze.zeCommandListClose(list);

      ze.zeCommandListUpdateMutableCommandKernelsExp(target, 1, pack(id), pack(translate(11, second)));
      const changes = [
        [0x20019, id, 0, 8n, pack(memory)],
        [0x20019, id, 1, 4n, pack(5)],
        [0x2001a, id, pack(2, 1, 1)],
        [0x2001b, id, 2, 1, 1],
        [0x2001c, id, 1, 0, 0],
        [0x20019, plainId, 1, 4n, pack(8)],
      ];
      const chain = changes.reduceRight((next, [type, ...fields]) => pack(type, next, ...fields), 0n);
      ze.zeCommandListUpdateMutableCommandsExp(target, pack(0x20018, chain));
      ze.zeCommandListUpdateMutableCommandSignalEventExp(target, id, translate(7, newSignal));
      ze.zeCommandListUpdateMutableCommandWaitEventsExp(target, id, 1, pack(translate(7, openGate)));
      ze.zeEventHostSignal(openGate);
      client.execute(list);
      assert.deepEqual([...words], [8, -5, -5, -5, -5, 0]);
      assert.deepEqual(
        [oldSignal, newSignal].map((event) => attempt.zeEventQueryStatus(event)),
        [1, 0],
      );
    },
  );
}

const dialects = {
  standard: {
    functions: [
      'zeDeviceImportExternalSemaphoreExt',
      'zeDeviceReleaseExternalSemaphoreExt',
      'zeCommandListAppendWaitExternalSemaphoreExt',
      'zeCommandListAppendSignalExternalSemaphoreExt',
    ],
    types: { descriptor: 0x20022, fd: 0x20024, signal: 0x20025, wait: 0x20026 },
    flags: { opaque: 1, timeline: 128 },
  },
  Intel: {
    byAddress: true,
    functions: [
      'zeIntelDeviceImportExternalSemaphoreExp',
      'zeIntelDeviceReleaseExternalSemaphoreExp',
      'zeIntelCommandListAppendWaitExternalSemaphoresExp',
      'zeIntelCommandListAppendSignalExternalSemaphoresExp',
    ],
    types: { descriptor: 0x3001e, fd: 0x30023, signal: 0x30024, wait: 0x30025 },
    flags: { opaque: 0, timeline: 7 },
  },
};

// The stable loader's parameter validation refuses the standard descriptor of a file.
for (const [name, dialect] of Object.entries(dialects)) {
  driverTest(
    `${name} semaphores wait for one eventfd and signal another`,
    { loader: dialect.byAddress ? 'stable' : 'current', env: { DIALECT: JSON.stringify(dialect) } },
    async ({ assert, client, ze, attempt, pack, resolveInDriver, forever }) => {
      const { readSync, writeSync } = await import('node:fs');
      const { default: koffi } = await import('koffi');
      const eventfd = koffi.load('libc.so.6').func('int eventfd(int, int)');
      const dup = koffi.load('libc.so.6').func('int dup(int)');
      const { byAddress, functions, types, flags } = JSON.parse(process.env.DIALECT);
      if (byAddress)
        for (const [i, count] of [3, 1, 7, 7].entries()) resolveInDriver(client.driver, functions[i], count);
      const [open, release, wait, signal] = functions;
      const list = client.immediateList();

      for (const [flag, additions, expected] of [
        [flags.opaque, [1n], 1n],
        [flags.timeline, [2n, 1n], 9n],
      ]) {
        const files = [eventfd(0, 0), eventfd(0, 0)];
        const [input, output] = files.map((file) =>
          client.make(open, release, client.device, pack(types.descriptor, pack(types.fd, 0n, dup(file)), flag)),
        );
        ze[wait](list, 1, pack(input), pack(types.wait, 0n, 3n), 0, 0, 0);
        ze[signal](list, 1, pack(output), pack(types.signal, 0n, 9n), 0, 0, 0);
        for (const addition of additions) {
          assert.equal(attempt.zeCommandListHostSynchronize(list, 5e6), 1);
          writeSync(files[0], BigUint64Array.of(addition));
        }
        ze.zeCommandListHostSynchronize(list, forever);
        const count = new BigUint64Array(1);
        readSync(files[1], count);
        assert.equal(count[0], expected);
      }
    },
  );
}

const shifts = `kernel void shift1(read_only image1d_t from, write_only image1d_t to, sampler_t sampler) {
  int at = get_global_id(0);
  write_imagei(to, at, read_imagei(from, sampler, at + 1));
}
kernel void shift2(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagei(to, at, read_imagei(from, sampler, at + (int2)(0, 1)));
}
kernel void shift3(read_only image3d_t from, write_only image3d_t to, sampler_t sampler) {
  int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  write_imagei(to, at, read_imagei(from, sampler, at + (int4)(0, 0, 1, 0)));
}`;

driverTest(
  'kernels sample and write images of one, two and three dimensions',
  { sources: [shifts] },
  ({ assert, client, ze, pack, view, forever, images }) => {
    const module = client.module(images[0]);
    const sampler = client.make(
      'zeSamplerCreate',
      'zeSamplerDestroy',
      client.context,
      client.device,
      pack(0x1f, 0n, 2),
    );
    const list = client.immediateList();
    const cases = [
      { name: 'shift1', type: 0, size: [4, 1, 1], expected: [2, 3, 4, 4] },
      { name: 'shift2', type: 2, size: [2, 3, 1], expected: [3, 4, 5, 6, 5, 6] },
      { name: 'shift3', type: 4, size: [2, 2, 2], expected: [5, 6, 7, 8, 5, 6, 7, 8] },
    ];
    for (const { name, type, size, expected } of cases) {
      const descriptor = pack(0x13, 0n, 1, type, ...[2, 1, 0, 4, 4, 5], BigInt(size[0]), size[1], size[2]);
      const [from, to, copy] = [0, 1, 2].map(() =>
        client.make('zeImageCreate', 'zeImageDestroy', client.context, client.device, descriptor),
      );
      const [whole, column] = [pack(), pack()];
      ze.zeCommandListAppendImageCopyFromMemory(list, from, pack(1, 2, 3, 4, 5, 6, 7, 8), 0, 0, 0, 0);
      ze.zeCommandListAppendLaunchKernel(
        list,
        client.kernel(module, name, [from, to, sampler]),
        pack(...size),
        0,
        0,
        0,
      );
      ze.zeCommandListAppendImageCopy(list, copy, to, 0, 0, 0);
      ze.zeCommandListAppendImageCopyToMemory(list, whole, copy, 0, 0, 0, 0);
      ze.zeCommandListAppendImageCopyToMemory(list, column, copy, pack(1, 0, 0, 1, size[1], size[2]), 0, 0, 0);
      ze.zeCommandListHostSynchronize(list, forever);
      assert.deepEqual([...view(whole, Int32Array, expected.length)], expected);
      assert.deepEqual(
        [...view(column, Int32Array, size[1] * size[2])],
        expected.filter((_, i) => i % size[0] === 1),
      );
    }
  },
);
