/** Emits `compute` statements. */
import { type Compute, ELEMENT_BYTES, type Literal, literal, type Operand } from '../lanes/code.js';
import { scalarTypeOf } from './binary.js';
import { type Locals, lanesPerPiece, shapeOf } from './locals.js';
import { FUSED_MATH, SCALAR, SCALAR_MATH, type VectorRecipe, vectorRecipeOf } from './recipes.js';

const OPERAND_NAMES = ['a', 'b', 'c'];

export function emitCompute(locals: Locals, statement: Compute): void {
  const { op, target, operands } = statement;
  if (target.vector) {
    locals.setPieces(target, (piece, firstLane) => pushPiece(locals, statement, piece, firstLane));
    return;
  }
  if (op === 'bits') pushBits(locals, operands[0]);
  else if (op === 'extract') locals.pushLane(operands[0], Number((operands[1] as Literal).value));
  else if (op === 'math' && FUSED_MATH[statement.name!]) runInLane(locals, statement);
  else runScalar(locals, statement, (operand) => locals.push(operand));
  locals.pop(target);
}

function pushPiece(locals: Locals, statement: Compute, piece: number, firstLane: number): void {
  const { code } = locals;
  const { op, target, operands } = statement;
  if (op === 'expand') {
    const lanesOfWords = target.element === 'bool64' ? [0, 0, 1, 1] : [0, 1, 2, 3];
    const laneBits = lanesOfWords.map((lane) => 1 << (firstLane + lane));
    locals.push(operands[0]);
    code.op('i32x4.splat').wordsConstant(laneBits).op('v128.and');
    code.wordsConstant(laneBits).op('i32x4.eq');
    return;
  }
  if (op === 'insert') {
    const lane = Number((operands[1] as Literal).value) - firstLane;
    locals.push(operands[0], piece);
    if (lane < 0 || lane >= lanesPerPiece(target)) return;
    locals.push(operands[2]);
    code.op(`${shapeOf(target)}.replace_lane`, lane);
    return;
  }
  const recipe = vectorRecipeOf(statement);
  if (!recipe) {
    pushLaneByLane(locals, statement, firstLane);
  } else if (recipe.words) {
    runVector(locals, statement, recipe, firstLane);
    runVector(locals, statement, recipe, firstLane + 2);
    code.shuffleWords([...recipe.words, ...recipe.words.map((word) => word + 4)]);
  } else {
    runVector(locals, statement, recipe, firstLane);
  }
}

function pushLaneByLane(locals: Locals, statement: Compute, firstLane: number): void {
  const shape = shapeOf(statement.target);
  for (let lane = 0; lane < lanesPerPiece(statement.target); lane++) {
    runScalar(locals, statement, (operand) => locals.pushLane(operand, firstLane + lane));
    if (lane === 0) locals.code.op(`${shape}.splat`);
    else locals.code.op(`${shape}.replace_lane`, lane);
  }
}

function pushBits(locals: Locals, conditions: Operand): void {
  const { code } = locals;
  const pieces = locals.piecesOf(conditions);
  const together = pieces % 4 === 0 ? 4 : 1;
  for (let piece = 0; piece < pieces; piece += together) {
    if (together === 1) {
      locals.push(conditions, piece);
      code.op('i32x4.bitmask');
    } else {
      for (const pair of [piece, piece + 2]) {
        locals.push(conditions, pair);
        locals.push(conditions, pair + 1);
        code.op('i16x8.narrow_i32x4_s');
      }
      code.op('i8x16.narrow_i16x8_s').op('i8x16.bitmask');
    }
    if (piece > 0)
      code
        .int32(4 * piece)
        .op('i32.shl')
        .op('i32.or');
  }
}

function runScalar(locals: Locals, { op, name, target, operands }: Compute, push: (operand: Operand) => void): void {
  const { code } = locals;
  const program = op === 'math' ? SCALAR_MATH[name!] : SCALAR[op];
  if (!program) throw new Error(`the WebAssembly generator has no ${name ?? op}`);
  const [result, source] = [target, operands[0]].map(({ element }) => scalarTypeOf(element));
  for (const word of program.split(' ')) {
    if (OPERAND_NAMES.includes(word)) push(operands[OPERAND_NAMES.indexOf(word)]);
    else if (word.startsWith('#')) code.constant(literal(source, Number(word.slice(1))));
    else if (word === 'high') code.constant(literal('i64', 32)).op('i64.shr_u');
    else code.op(word.replace('T', result).replace('S', source));
  }
}

function runInLane(locals: Locals, { name, target, operands }: Compute): void {
  const { code } = locals;
  const shape = shapeOf(target);
  for (const word of FUSED_MATH[name!].split(' ')) {
    const operand = operands[OPERAND_NAMES.indexOf(word)];
    if (operand) locals.push(operand);
    code.op(operand ? `${shape}.splat` : word.replace('S', shape));
  }
  code.op(`${shape}.extract_lane`, 0);
}

function runVector(
  locals: Locals,
  { target, operands }: Compute,
  { program, lanes }: VectorRecipe,
  firstLane: number,
): void {
  const { code } = locals;
  const [source, count] = operands;
  for (const word of program.split(' ')) {
    if (OPERAND_NAMES.includes(word)) {
      pushLanes(locals, operands[OPERAND_NAMES.indexOf(word)], firstLane, lanes);
    } else if (word === '#0') {
      code.int32(0);
    } else if (word === 'sign') {
      code.vectorConstant(ELEMENT_BYTES[source.element] === 8 ? literal('f64', -0, true) : literal('f32', -0, true));
    } else if (word === 'count' && count.kind === 'literal') {
      code.int32(Number(BigInt.asIntN(32, count.value as bigint)));
    } else if (word === 'count') {
      locals.push(count);
      if (count.element === 'i64') code.op('i32.wrap_i64');
    } else {
      code.op(word.replace('T', shapeOf(target)).replace('S', shapeOf(source)));
    }
  }
}

/** Pushes some lanes of an operand, arranged as `VectorRecipe` says. */
function pushLanes(locals: Locals, operand: Operand, firstLane: number, lanes: number): void {
  const count = lanesPerPiece(operand);
  const piece = Math.floor(firstLane / count);
  const start = firstLane % count;
  locals.push(operand, piece);
  if (!operand.vector || count === lanes || (start === 0 && operand.element !== 'bool')) return;
  locals.push(operand, piece);
  locals.code.shuffleWords(operand.element === 'bool' ? [start, start, start + 1, start + 1] : [2, 3, 2, 3]);
}
