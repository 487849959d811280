import assert from 'node:assert/strict';
import { chase, driverTest, store } from './fixtures.js';

/** The body must make the driver report this misuse first. */
function reports(message, options, body) {
  const check = ({ misuse, stderr }) => assert.ok(misuse[0]?.includes(message), stderr);
  driverTest(`misuse: ${message}`, { ...options, allow: ['misuse', 'leaks', 'failure'], check }, body);
}

reports('no setting named cards.0.tile', { settings: { cards: [{ tile: 2 }] } }, () => {});

reports('stype is 0x4, not 0x3', { loader: 'old' }, ({ session, ze, pack }) =>
  ze.zeDeviceGetProperties(session.device, pack(4)),
);

reports('stype 0x20001 cannot be chained to 0x3', { loader: 'old' }, ({ session, ze, pack }) =>
  ze.zeDeviceGetProperties(session.device, pack(3, pack(0x20001))),
);

reports('was destroyed', {}, ({ session, ze }) => {
  const event = session.event();
  session.destroy(event);
  ze.zeEventDestroy(event);
});

reports('the event handle is that of a command list', {}, ({ session, ze }) => ze.zeEventQueryStatus(session.list()));

reports('is it untranslated?', { settings: [{}, {}] }, ({ session, ze, pack, resolveInDriver }) => {
  resolveInDriver(session.driver, 'zeIntelGetDriverVersionString', 3);
  ze.zeIntelGetDriverVersionString(session.driver, 0, pack());
});

reports('the context still has a live allocation', {}, ({ session }) => {
  session.alloc('Host', 4);
  session.destroy(session.context);
});

reports('pending work uses the allocation', {}, ({ session, driver, ze, pack }) => {
  const memory = session.alloc('Device', 4);
  driver.hold();
  ze.zeCommandListAppendMemoryCopy(session.immediateList(), memory, pack(), 4, 0, 0, 0);
  session.destroy(memory);
});

reports('pending work uses the command list', {}, ({ session, driver, ze }) => {
  driver.hold();
  ze.zeCommandListAppendBarrier(session.immediateList(), 0, 0, 0);
});

reports('pending work signals the event', {}, ({ session, driver, ze }) => {
  const event = session.event();
  driver.hold();
  ze.zeCommandListAppendBarrier(session.immediateList(), event, 0, 0);
  ze.zeEventHostReset(event);
});

reports('the allocation that a command uses was destroyed', {}, ({ session, ze, pack }) => {
  const [memory, list] = [session.alloc('Device', 4), session.list()];
  ze.zeCommandListAppendMemoryCopy(list, memory, pack(), 4, 0, 0, 0);
  session.destroy(memory);
  session.execute(list);
});

reports('is freed memory', {}, ({ session, ze }) => {
  const memory = session.alloc('Device', 4);
  session.destroy(memory);
  ze.zeMemFree(session.context, memory);
});

reports('the allocation belongs to another context', {}, ({ session, Session }) =>
  session.read(new Session().alloc('Host', 4), 1),
);

reports('the event belongs to another context', {}, ({ session, Session, ze }) =>
  ze.zeCommandListAppendBarrier(session.list(), new Session().event(), 0, 0),
);

reports("neither this driver's memory nor mapped", { settings: [{}, {}] }, ({ session, Session }) =>
  session.read(new Session({ driver: 1 }).alloc('Device', 4), 1),
);

reports('there is no peer access', { settings: { cards: [{}, {}] } }, ({ session }) =>
  session.read(session.alloc('Device', 4, { device: session.devices[1] }), 1),
);

reports('8 bytes at offset 0 overrun an allocation of 4', {}, ({ session }) =>
  session.read(session.alloc('Device', 4), 2),
);

reports('wrote just outside the 4 bytes', {}, ({ session, view }) =>
  view(session.alloc('Host', 4), Uint8Array, 5).fill(0),
);

reports('the source and the destination overlap', {}, ({ session, ze }) => {
  const memory = session.alloc('Device', 8);
  ze.zeCommandListAppendMemoryCopy(session.list(), memory, memory + 3n, 4, 0, 0, 0);
});

reports('a pattern of 3 bytes is not a power of two', {}, ({ session, ze, pack }) =>
  ze.zeCommandListAppendMemoryFill(session.list(), session.alloc('Device', 6), pack(), 3, 6, 0, 0, 0),
);

reports('a pattern of 4 bytes is not a power of two up to 1', {}, ({ session, ze, pack }) =>
  ze.zeCommandListAppendMemoryFill(
    session.immediateList({ ordinal: 1 }),
    session.alloc('Device', 8),
    pack(),
    4,
    8,
    0,
    0,
    0,
  ),
);

reports('a counter-based event cannot be reset', {}, ({ session, ze }) =>
  ze.zeEventHostReset(session.event({ counterBased: true })),
);

reports('a counter-based event needs an in-order list', {}, ({ session, ze }) =>
  ze.zeCommandListAppendBarrier(session.immediateList({ inOrder: false }), session.event({ counterBased: true }), 0, 0),
);

reports('does not list ZE_experimental_event_pool_counter_based', { settings: { extensions: [] } }, ({ session }) =>
  session.event({ counterBased: true }),
);

reports('is not host-visible', {}, ({ session, ze }) => ze.zeEventQueryStatus(session.event({ flags: 0 })));

reports('the command list is not closed', {}, ({ session, ze, pack }) =>
  ze.zeCommandQueueExecuteCommandLists(session.queue(), 1, pack(session.list()), 0),
);

reports('the limit is not relaxed', {}, ({ session }) => session.alloc('Device', 2 ** 32));

reports('invalid SPIR-V', { sources: [store] }, ({ session, images }) => session.module(images[0].subarray(0, -4)));

reports('argument 1 takes 4 bytes, not 8', { sources: [store] }, ({ session, images }) =>
  session.kernel(session.module(images[0]), 'store', [0n, 0n]),
);

reports('is not unified memory', { sources: [store] }, ({ session, pack, images }) =>
  session.kernel(session.module(images[0]), 'store', [pack()]),
);

reports('argument 1 of store was never set', { sources: [store] }, ({ session, images }) =>
  session.run(session.kernel(session.module(images[0]), 'store', [0n])),
);

reports('the group size of chase was never set', { sources: [chase] }, ({ session, images }) =>
  session.run(session.kernel(session.module(images[0]), 'chase', [0n], null)),
);

reports('built without -ze-opt-greater-than-4GB-buffer-required', { sources: [chase] }, ({ session, pack, images }) => {
  const memory = session.alloc('Device', 2 ** 32, { next: pack(0x20001, 0n, 1) });
  session.run(session.kernel(session.module(images[0]), 'chase', [memory]));
});

reports('can reach the allocation indirectly', { sources: [chase] }, ({ session, driver, ze, pack, images }) => {
  const [memory, kernel] = [session.alloc('Device', 4), session.kernel(session.module(images[0]), 'chase', [0n])];
  ze.zeKernelSetIndirectAccess(kernel, 2);
  driver.hold();
  ze.zeCommandListAppendLaunchKernel(session.immediateList(), kernel, pack(1, 1, 1), 0, 0, 0);
  session.destroy(memory);
});

reports(
  'the device lacks the mutation flags 1',
  { settings: { cards: [{ mutableCapabilities: 6 }] } },
  ({ session, get, pack }) =>
    get('zeCommandListGetNextCommandIdExp', session.list({ mutable: true }), pack(0x20017, 0n, 3)),
);

reports('the command list is still executing', { sources: [chase] }, ({ session, driver, ze, get, pack, images }) => {
  const list = session.list({ mutable: true });
  const id = get('zeCommandListGetNextCommandIdExp', list, pack(0x20017));
  ze.zeCommandListAppendLaunchKernel(
    list,
    session.kernel(session.module(images[0]), 'chase', [0n]),
    pack(1, 1, 1),
    0,
    0,
    0,
  );
  ze.zeCommandListClose(list);
  driver.hold();
  ze.zeCommandQueueExecuteCommandLists(session.queue(), 1, pack(list), 0);
  ze.zeCommandListUpdateMutableCommandsExp(list, pack(0x20018, pack(0x2001a, 0n, id, pack(2, 1, 1))));
});
