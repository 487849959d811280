import assert from 'node:assert/strict';
import { driverTest, store } from './fixtures.js';

const everyKind = `typedef struct { char a; long b; short c[3]; } Value;
kernel __attribute__((reqd_work_group_size(2, 1, 1)))
void mix(global int *to, global int *none, Value value, int3 vector, local int *scratch) {
  local int fixed[5];
  size_t i = get_local_id(0);
  scratch[i] = value.b + i;
  fixed[i] = vector.z;
  barrier(CLK_LOCAL_MEM_FENCE);
  to[get_global_id(0)] = scratch[1 - i] + fixed[1 - i] + value.c[2] + (none == 0 ? 1000 : 0);
}`;

driverTest(
  'a kernel takes every kind of argument, and reports its properties',
  { sources: [everyKind] },
  ({ assert, client, ze, pack, u32At, images }) => {
    const to = client.alloc('Device', 16);
    const args = [to, 0n, Int32Array.of(0, 0, 10, 0, 0, 100), Int32Array.of(0, 0, 30, 0), { local: 8 }];
    const kernel = client.kernel(client.module(images[0]), 'mix', args, [2, 1, 1]);
    client.run(kernel, [2, 1, 1]);
    assert.deepEqual(client.read(to, 4), [1141, 1140, 1141, 1140]);
    const properties = pack(0x1e);
    ze.zeKernelGetProperties(kernel, properties);
    assert.deepEqual(
      [16, 20, 48].map((offset) => u32At(properties, offset)),
      [5, 2, 20],
    );
  },
);

const specialized = `OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "choose"
OpDecorate %number SpecId 4
OpDecorate %wanted SpecId 9
%void = OpTypeVoid
%bool = OpTypeBool
%int = OpTypeInt 32 0
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer
%one = OpConstant %int 1
%number = OpSpecConstant %int 2
%wanted = OpSpecConstantFalse %bool
%main = OpFunction %void None %signature
%to = OpFunctionParameter %pointer
%entry = OpLabel
%value = OpSelect %int %wanted %number %one
OpStore %to %value
OpReturn
OpFunctionEnd`;

driverTest(
  'specialization constants apply, and stay in the native binary',
  { sources: [specialized] },
  ({ assert, client, ze, pack, native, view, u32At, images }) => {
    const chosenBy = (module) => {
      const to = client.alloc('Device', 4);
      client.run(client.kernel(module, 'choose', [to]));
      return client.read(to, 1)[0];
    };
    const module = client.module(images[0], { constants: pack(2, pack(4, 9), pack(pack(77), pack(1))) });
    assert.deepEqual([chosenBy(client.module(images[0])), chosenBy(module)], [1, 77]);

    const size = pack();
    ze.zeModuleGetNativeBinary(module, size, 0);
    const address = native(new Uint8Array(u32At(size)));
    ze.zeModuleGetNativeBinary(module, size, address);
    const binary = view(address, Uint8Array, u32At(size));
    assert.equal(chosenBy(client.module(binary, { format: 1 })), 77);
    assert.throws(() => client.module(binary.subarray(0, -1), { format: 1 }), /0x7800000f/);
  },
);

const library = `global int total = 40;
global int *global alias = &total;
global long zeros[3];
constant short table[3] = {1, 2, 3};
int bump(int by) { return *alias += table[by] + get_global_id(0); }
kernel void main_(global int *to) { *to = bump(0); }`;

const application = `extern global int total;
int bump(int by);
kernel void use(global int *to) { to[get_global_id(0)] = bump(1); to[1] = total; }`;

driverTest(
  'the host reads and writes variables by name',
  { sources: [library] },
  ({ assert, client, ze, attempt, pack, native, u32At, u64At, images }) => {
    const module = client.module(images[0], { flags: '-cl-take-global-address' });
    const [total, zeros, table] = ['total', 'zeros', 'table'].map((name) => {
      const [size, pointer] = [pack(), pack()];
      ze.zeModuleGetGlobalPointer(module, native(name), size, pointer);
      return { size: u32At(size), address: u64At(pointer) };
    });
    assert.deepEqual([total.size, zeros.size, table.size], [4, 24, 6]);
    assert.deepEqual(
      [total, zeros, table].flatMap(({ address }) => client.read(address, 1)),
      [40, 0, 0x20001],
    );
    const list = client.list();
    ze.zeCommandListAppendMemoryCopy(list, total.address, pack(100), 4, 0, 0, 0);
    client.execute(list);
    client.run(client.kernel(module, 'main_', [client.alloc('Device', 4)]));
    assert.deepEqual(client.read(total.address, 1), [101]);
    assert.equal(attempt.zeModuleGetGlobalPointer(client.module(images[0]), native('total'), 0, pack()), 0x78000010);
  },
);

driverTest(
  'modules link statically',
  { sources: [application, library] },
  ({ assert, client, pack, native, images }) => {
    const sizes = pack(...images.map((image) => BigInt(image.length)));
    const module = client.module(images[0], { next: pack(0x20002, 0n, 2, sizes, pack(...images.map(native))) });
    const to = client.alloc('Device', 8);
    client.run(client.kernel(module, 'use', [to]));
    assert.deepEqual(client.read(to, 2), [42, 42]);
  },
);

driverTest(
  'modules link dynamically, and share their variables',
  { sources: [application, library] },
  ({ assert, client, ze, attempt, pack, takeLog, u32At, u64At, images }) => {
    const modules = images.map((image) => client.module(image));
    const [properties, log] = [pack(0x1c), pack()];
    ze.zeModuleGetProperties(modules[0], properties);
    assert.equal(u32At(properties, 16), 1);
    assert.equal(attempt.zeModuleDynamicLink(1, pack(modules[0]), log), 0x70000005);
    assert.match(takeLog(u64At(log)), /unresolved symbol bump/);

    ze.zeModuleDynamicLink(2, pack(...modules), 0);
    const to = client.alloc('Device', 8);
    client.run(client.kernel(modules[1], 'main_', [to]));
    client.run(client.kernel(modules[0], 'use', [to]));
    assert.deepEqual(client.read(to, 2), [43, 43]);
  },
);

driverTest(
  'a device without f64 refuses it, with a log',
  { settings: { cards: [{ f64: false }] }, sources: ['kernel void halve(global double *x) { *x /= 2; }', store] },
  ({ assert, client, images }) => {
    assert.throws(() => client.module(images[0]), /0x70000004: error: double type/);
    client.module(images[1]);
  },
);

driverTest(
  'printf reaches standard output',
  {
    sources: ['kernel void greet(int x) { printf("got %d\\n", x); }'],
    check: ({ stdout }) => assert.equal(stdout, 'got 12\n'),
  },
  ({ client, images }) => client.run(client.kernel(client.module(images[0]), 'greet', [Int32Array.of(12)])),
);
