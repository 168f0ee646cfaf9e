// The difference between two texts, by words in any script.

// Past this many pairs of words the texts are compared by sentences, and past as many of those, not at all.
const mostPairs = 40e6;

// diff returns, for each text, the ranges that the other lacks, and the share of their length that they have in common.
function diff(a, b, lang) {
  for (const granularity of ["word", "sentence"]) {
    const segmenter = new Intl.Segmenter(lang || undefined, { granularity });
    const [x, y] = [a, b].map((text) => tokensOf(text, segmenter));
    if (!keepCommon(x, y)) continue;
    const size = (tokens) => tokens.reduce((sum, t) => sum + t.text.length, 0);
    const all = [...x, ...y];
    return { ranges: [x, y].map(changedRanges), shared: size(all.filter((t) => t.kept)) / (size(all) || 1) };
  }
  return null;
}

function tokensOf(text, segmenter) {
  const tokens = [];
  // Line by line, since a segmenter's time grows faster than the text's length.
  for (const line of text.matchAll(/.+/g)) {
    for (const { segment, index } of segmenter.segment(line[0])) {
      if (segment.trim()) tokens.push({ text: segment.trimEnd(), start: line.index + index });
    }
  }
  return tokens;
}

// keepCommon marks a longest common subsequence, unless that takes too long.
function keepCommon(x, y) {
  const same = (p, q) => p.text === q.text && (p.kept = q.kept = true);
  let head = 0, tail = 0;
  const shorter = Math.min(x.length, y.length);
  while (head < shorter && same(x[head], y[head])) head++;
  while (head + tail < shorter && same(x.at(-1 - tail), y.at(-1 - tail))) tail++;
  [x, y] = [x, y].map((tokens) => tokens.slice(head, tokens.length - tail));
  if (x.length * y.length > mostPairs) return false;

  const ids = new Map([...x, ...y].map((t, i) => [t.text, i]));
  const [p, q] = [x, y].map((tokens) => Int32Array.from(tokens, (t) => ids.get(t.text)));
  const width = q.length + 1, length = new Uint16Array((p.length + 1) * width);
  for (let i = p.length - 1; i >= 0; i--) {
    for (let j = q.length - 1, at = i * width + j; j >= 0; j--, at--) {
      length[at] = p[i] === q[j] ? length[at + width + 1] + 1 : Math.max(length[at + width], length[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < p.length && j < q.length; ) {
    if (same(x[i], y[j])) i++, j++;
    else if (length[(i + 1) * width + j] >= length[i * width + j + 1]) i++;
    else j++;
  }
  return true;
}

function changedRanges(tokens) {
  const ranges = [];
  tokens.forEach((t, i) => {
    if (t.kept) return;
    if (i === 0 || tokens[i - 1].kept) ranges.push({ start: t.start });
    ranges.at(-1).end = t.start + t.text.length;
  });
  return ranges;
}
