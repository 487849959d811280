#!/usr/bin/env node
import { parseArgs } from 'node:util';
import { messageOf, OffloadError } from '../core/error.js';
import { reasonOf } from '../core/files.js';
import { packageVersion } from '../core/location.js';
import { invalid } from '../runtime/checks.js';
import { type Command, ExitCode, exitCodeOf, type Option, type Report } from './command.js';
import { columns, printable, section, toJson } from './text.js';

/** Each is loaded only when it is asked for. */
const COMMANDS: Record<string, { summary: string; load(): Promise<{ command: unknown }> }> = {
  devices: {
    summary: 'List the platforms and devices, with their limits',
    load: () => import('./commands/devices.js'),
  },
  doctor: { summary: 'Explain missing back ends, and test each device', load: () => import('./commands/doctor.js') },
  inspect: {
    summary: 'Describe an image, and say which devices can run it',
    load: () => import('./commands/inspect.js'),
  },
  compile: {
    summary: 'Turn the kernels of a module or a source into SPIR-V, IR, PTX or C',
    load: () => import('./commands/compile.js'),
  },
  run: { summary: 'Run a kernel of an image, on arrays in .npy files', load: () => import('./commands/run.js') },
  exec: {
    summary: 'Run an OpenMP program, with its target regions on a device',
    load: () => import('./commands/exec.js'),
  },
  bench: {
    summary: 'Measure bandwidth, arithmetic and the cost of a launch',
    load: () => import('./commands/bench.js'),
  },
};

const COMMON_OPTIONS: Record<string, Option> = {
  json: { help: 'Print JSON in place of text' },
  help: { short: 'h', help: 'Show this help' },
};

const EXIT_CODES = columns([
  [`${ExitCode.success}`, 'Success. Having no GPU is not a failure'],
  [`${ExitCode.failure}`, 'A build, a kernel or a self-test failed'],
  [`${ExitCode.usage}`, 'The command line is wrong'],
  [`${ExitCode.badFile}`, 'A file is missing, unwritable or invalid'],
  [`${ExitCode.noDevice}`, 'No device matches, or it lacks what the kernel needs'],
]);

/** No argument can hold this, so it marks a negative number, which `parseArgs` would take for an option. */
const MASK = '\0';

function generalHelp(): string {
  return [
    'Usage: offlane COMMAND [--json] [--help]\n       offlane --version',
    section('Commands', columns(Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]))),
    section('Exit codes', EXIT_CODES),
  ].join('\n\n');
}

function helpFor(name: string, { operands, options, details }: Command): string {
  const rows = Object.entries({ ...options, ...COMMON_OPTIONS }).map(([long, { short, value, help }]) => {
    return [`${short ? `-${short},` : '   '} --${long}${value ? ` ${value}` : ''}`, help] as const;
  });
  const usage = ['Usage: offlane', name, ...operands, '[options]'].join(' ');
  return [usage, `${COMMANDS[name].summary}.`, section('Options', columns(rows)), details].filter(Boolean).join('\n\n');
}

function optionsOf(command: Command) {
  const options = Object.entries({ ...command.options, ...COMMON_OPTIONS }).map(
    ([long, { value, short, multiple = false }]) => {
      return [long, { type: value ? 'string' : 'boolean', multiple, ...(short && { short }) }] as const;
    },
  );
  return Object.fromEntries(options);
}

/** How many of the arguments are Offlane's own, and not those of a program that the command runs. */
async function countOwn(args: string[]): Promise<number> {
  const [name] = args;
  const command = Object.hasOwn(COMMANDS, name) ? ((await COMMANDS[name].load()).command as Command) : undefined;
  if (!command?.passesOn) return args.length;
  const { tokens } = parseArgs({ args, options: optionsOf(command), strict: false, tokens: true });
  return (tokens.filter(({ kind }) => kind === 'positional')[1]?.index ?? args.length) + 1;
}

function parse(name: string, command: Command, args: string[]) {
  const masked = args.map((arg) => (/^-(\.?\d|inf(inity)?$)/i.test(arg) ? MASK + arg : arg));
  try {
    const { values, positionals } = parseArgs({
      args: masked,
      options: optionsOf(command),
      allowPositionals: true,
    });
    return { values: unmask(values), operands: unmask(positionals) };
  } catch (error) {
    throw invalid(`${messageOf(error).split('. ')[0]}; see offlane ${name} --help`);
  }
}

function unmask<T>(parsed: T): T {
  return JSON.parse(JSON.stringify(parsed), (_, value) =>
    typeof value === 'string' ? value.replace(MASK, '') : value,
  );
}

function checkOperands(name: string, { operands: wanted }: Command, given: string[]): void {
  const missing = wanted.slice(given.length).filter((operand) => !operand.startsWith('['));
  if (missing.length > 0) throw invalid(`${name} needs ${missing.join(' and ')}; see offlane ${name} --help`);
  if (given.length > wanted.length && !wanted.at(-1)?.includes('...')) {
    throw invalid(`${name} does not take "${given[wanted.length]}"; see offlane ${name} --help`);
  }
}

async function execute([name, ...args]: string[], passedOn: string[] = []): Promise<Report> {
  if (name === '--version' || name === '-v') return { text: packageVersion()!, data: { version: packageVersion() } };
  const help = (text: string) => ({ text, data: { help: text } });
  if (name === 'help' && args.length > 0) return execute([args[0], '--help']);
  if ([undefined, 'help', '--help', '-h'].includes(name)) return help(generalHelp());
  if (!Object.hasOwn(COMMANDS, name)) {
    throw invalid(`there is no command "${name}"; there are ${Object.keys(COMMANDS).join(', ')}`);
  }
  const command = (await COMMANDS[name].load()).command as Command;
  const { values, operands } = parse(name, command, args);
  if (values.help) return help(helpFor(name, command));
  checkOperands(name, command, operands);
  return command.run([...operands, ...passedOn], values as Parameters<Command['run']>[1]);
}

/** A reader such as `head` may leave early, which is no failure. */
function onWriteError(error: NodeJS.ErrnoException): void {
  if (error.code === 'EPIPE') return;
  console.error(`offlane: the output cannot be written: ${reasonOf(error)}`);
  process.exitCode = ExitCode.badFile;
}

/** Keeps what a kernel or an imported module prints out of the JSON. */
async function printingToStderr<T>(work: () => Promise<T>): Promise<T> {
  const { stdout, stderr } = process;
  const { write } = stdout;
  stdout.write = stderr.write.bind(stderr);
  try {
    return await work();
  } finally {
    stdout.write = write;
  }
}

async function main(args: string[]): Promise<void> {
  const passedOn = args.splice(await countOwn(args));
  const wantsJson = args.includes('--json');
  try {
    const run = () =>
      execute(
        args.filter((arg) => arg !== '--json'),
        passedOn,
      );
    const { data, text, failed } = await (wantsJson ? printingToStderr(run) : run());
    console.log(wantsJson ? toJson(data) : printable(text));
    if (failed) process.exitCode = ExitCode.failure;
  } catch (error) {
    if (!(error instanceof OffloadError)) throw error;
    console.error(`offlane: ${printable(error.message)}`);
    if (wantsJson) console.log(toJson({ error: { code: error.code, message: error.message } }));
    process.exitCode = exitCodeOf(error);
  }
}

process.stdout.on('error', onWriteError);
// Progress and errors have nowhere else to go.
process.stderr.on('error', () => {});

void main(process.argv.slice(2));
