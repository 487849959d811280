/** OpenCL's `printf`: C's conversions, with `%v4f` and the like for vectors. */

/** The values of one call, in order. */
export interface Values {
  integer(): bigint;
  real(): number;
  text(): string;
}

interface Conversion {
  flags: string;
  width: number;
  precision: number | undefined;
  length: string | undefined;
  letter: string;
}

const CONVERSION = /%([-+ #0]*)(\d+|\*)?(?:\.(\d*|\*))?(?:v(\d+))?(hh|hl|h|ll|l|z|j|t)?([diouxXfFeEgGaAcsp%])/g;
const INTEGER_BITS: Record<string, number> = { hh: 8, h: 16, hl: 32, none: 32 };
const RADIXES: Record<string, number> = { o: 8, x: 16, X: 16 };
/** A width or precision can come from the kernel's data. */
const MAX_FIELD = 4096;

/** The magnitude as `mantissa * 2 ** exponent`, exactly. */
function decompose(magnitude: number): { mantissa: bigint; exponent: number } {
  const [bits] = new BigUint64Array(Float64Array.of(magnitude).buffer);
  const biased = Number(bits >> 52n);
  const fraction = BigInt.asUintN(52, bits);
  return { mantissa: biased ? fraction | (1n << 52n) : fraction, exponent: Math.max(biased, 1) - 1075 };
}

/** C rounds ties to even, where `toFixed` rounds them up. */
function divideToEven(dividend: bigint, divisor: bigint): bigint {
  const quotient = dividend / divisor;
  const twiceRest = 2n * (dividend % divisor);
  return twiceRest > divisor || (twiceRest === divisor && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

/** The digits of `magnitude * 10 ** places`, rounded. */
function scaledDigits(magnitude: number, places: number): string {
  const { mantissa, exponent } = decompose(magnitude);
  const power = (base: bigint, count: number) => base ** BigInt(Math.max(count, 0));
  const dividend = mantissa * power(2n, exponent) * power(10n, places);
  return divideToEven(dividend, power(2n, -exponent) * power(10n, -places)).toString();
}

function withPoint(digits: string, places: number, keepsPoint: boolean): string {
  const padded = digits.padStart(places + 1, '0');
  const whole = padded.slice(0, padded.length - places);
  return places > 0 || keepsPoint ? `${whole}.${padded.slice(whole.length)}` : whole;
}

function significantDigits(magnitude: number, places: number): { digits: string; exponent: number } {
  const exponent = Number(magnitude.toExponential(100).split('e')[1]);
  const digits = scaledDigits(magnitude, places - exponent);
  return digits.length > places + 1 ? { digits: digits.slice(0, -1), exponent: exponent + 1 } : { digits, exponent };
}

function signed(exponent: number, digits: number): string {
  return `${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(digits, '0')}`;
}

type RealStyle = (magnitude: number, precision: number | undefined, alternate: boolean) => string;

const REAL_STYLES: Record<string, RealStyle> = {
  f: (magnitude, places = 6, alternate) => withPoint(scaledDigits(magnitude, places), places, alternate),
  e(magnitude, places = 6, alternate) {
    const { digits, exponent } = significantDigits(magnitude, places);
    return `${withPoint(digits, places, alternate)}e${signed(exponent, 2)}`;
  },
  g(magnitude, precision = 6, alternate) {
    const places = Math.max(precision, 1) - 1;
    const { exponent } = significantDigits(magnitude, places);
    const isFixed = exponent >= -4 && exponent <= places;
    const text = REAL_STYLES[isFixed ? 'f' : 'e'](magnitude, isFixed ? places - exponent : places, alternate);
    return alternate || !text.includes('.') ? text : text.replace(/\.?0*(?=e|$)/, '');
  },
  a(magnitude, precision, alternate) {
    const { mantissa, exponent } = decompose(magnitude);
    const places = precision ?? 13;
    const digits = divideToEven(mantissa << BigInt(4 * places), 1n << 52n).toString(16);
    const text = withPoint(digits, places, alternate);
    const trimmed = precision === undefined ? text.replace(alternate ? /0*$/ : /\.?0*$/, '') : text;
    return `${trimmed}p${signed(magnitude === 0 ? 0 : exponent + 52, 1)}`;
  },
};

function signOf(isNegative: boolean, flags: string): string {
  if (isNegative) return '-';
  return ['+', ' '].find((flag) => flags.includes(flag)) ?? '';
}

function pad({ flags, width }: Conversion, prefix: string, body: string, mayUseZeros: boolean): string {
  if (flags.includes('-')) return (prefix + body).padEnd(width);
  if (flags.includes('0') && mayUseZeros) return prefix + body.padStart(width - prefix.length, '0');
  return (prefix + body).padStart(width);
}

function formatReal(conversion: Conversion, value: number): string {
  const { flags, precision, letter } = conversion;
  const style = letter.toLowerCase();
  const sign = signOf(value < 0 || Object.is(value, -0), flags);
  const text = Number.isFinite(value)
    ? pad(
        conversion,
        style === 'a' ? `${sign}0x` : sign,
        REAL_STYLES[style](Math.abs(value), precision, flags.includes('#')),
        true,
      )
    : pad(conversion, sign, Number.isNaN(value) ? 'nan' : 'inf', false);
  return letter === style ? text : text.toUpperCase();
}

function formatInteger(conversion: Conversion, raw: bigint): string {
  const { flags, precision, length = 'none', letter } = conversion;
  const bits = INTEGER_BITS[length] ?? 64;
  const isSigned = letter === 'd' || letter === 'i';
  const value = isSigned ? BigInt.asIntN(bits, raw) : BigInt.asUintN(bits, raw);
  const radix = RADIXES[letter] ?? 10;
  let digits = (value === 0n && precision === 0 ? '' : (value < 0n ? -value : value).toString(radix)).padStart(
    precision ?? 0,
    '0',
  );
  let prefix = isSigned ? signOf(value < 0n, flags) : '';
  if (flags.includes('#') && radix === 8 && !digits.startsWith('0')) digits = `0${digits}`;
  if (flags.includes('#') && radix === 16 && value !== 0n) prefix = '0x';
  const text = pad(conversion, prefix, digits, precision === undefined);
  return letter === 'X' ? text.toUpperCase() : text;
}

/** A byte that `%c` prints may be part of a character, so until `joinBytes` a lone surrogate stands for it. */
function letterOf(byte: number): string {
  return String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte);
}

export function joinBytes(text: string): string {
  return text.replace(/[\udc80-\udcff]+/gu, (run) => Buffer.from(run, 'latin1').toString());
}

function formatNext(conversion: Conversion, values: Values): string {
  const { letter, precision } = conversion;
  if (letter === 's') return pad(conversion, '', values.text().slice(0, precision), false);
  if (letter === 'c') return pad(conversion, '', letterOf(Number(BigInt.asUintN(8, values.integer()))), false);
  if (letter === 'p') return pad(conversion, '0x', BigInt.asUintN(64, values.integer()).toString(16), false);
  return 'diouxX'.includes(letter)
    ? formatInteger(conversion, values.integer())
    : formatReal(conversion, values.real());
}

function readField(text: string, values: Values): number {
  const size = text === '*' ? Number(BigInt.asIntN(32, values.integer())) : Number(text);
  return Math.max(Math.min(size, MAX_FIELD), -MAX_FIELD);
}

export function formatPrintf(format: string, values: Values): string {
  type Groups = [flags: string, width?: string, precision?: string, lanes?: string, length?: string, letter?: string];
  return format.replace(
    CONVERSION,
    (_, ...[flags, widthText = '0', precisionText, lanes = '1', length, letter = '%']: Groups) => {
      if (letter === '%') return '%';
      const width = readField(widthText, values);
      const precision = precisionText === undefined ? -1 : readField(precisionText, values);
      const conversion: Conversion = {
        flags: width < 0 ? `${flags}-` : flags,
        width: Math.abs(width),
        precision: precision < 0 ? undefined : precision,
        length,
        letter,
      };
      return Array.from({ length: Math.min(Number(lanes), 16) }, () => formatNext(conversion, values)).join(',');
    },
  );
}
