// Filters, groups and takes percentiles of an Arrow table of ten million sales.
// usage: node examples/sales.js [ROWS]
import { tableFromArrays } from 'apache-arrow';
import { f32, i32, selectDevice } from 'offlane';
import { filter, gather, groupBy, quantile, topK } from 'offlane/algorithms';

/** Stands in for `tableFromIPC` of a file. Prices are exponential, with a mean that grows with the shop's number. */
function makeSales(rows) {
  const shop = new Int32Array(rows).map(() => 1 + 50 * Math.random());
  const price = new Float32Array(rows).map((_, row) => -(10 + shop[row]) * Math.log(1 - Math.random()));
  return tableFromArrays({ shop, price });
}

const sales = makeSales(Number(process.argv[2] ?? 10_000_000));

const device = selectDevice();
const columns = [device.alloc(i32, sales.getChild('shop')), device.alloc(f32, sales.getChild('price'))];
const [shops, prices] = await filter([...columns, 20], (_shop, price, least) => price > least);
const means = await groupBy(shops, prices, 'mean');
const dearest = await topK(means.values, 3);
const [median, top] = await quantile(prices, [0.5, 0.99]);

console.log(`${prices.length} of ${sales.numRows} sales are over 20`);
console.log(`their median is ${median.toFixed(2)}, and their 99th percentile ${top.toFixed(2)}`);
const [names, values] = [await (await gather(means.keys, dearest.indices)).read(), await dearest.values.read()];
for (const [at, name] of names.entries()) console.log(`shop ${name} has a mean of ${values[at].toFixed(2)}`);
