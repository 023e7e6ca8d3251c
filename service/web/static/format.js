// Numbers as text, and back.

/** An estimate's value and interval, to the digits that the interval's width supports. */
export function rounded(estimate, position = null) {
  const [value, lower, upper] = ["value", "lower", "upper"].map((end) => (position === null ? estimate[end] : estimate[end][position]));
  if (value === null) return ["undefined", ""];
  if (lower === null || upper === null || lower === upper || upper - lower === Infinity) {
    const digits = lower !== null && lower === upper ? 7 : 4; // such a width says nothing about digits
    return [figure(value, digits), `${lower === null ? "-∞" : figure(lower, digits)} to ${upper === null ? "∞" : figure(upper, digits)}`];
  }
  const width = Math.max(upper - lower, 1e-5 * Math.abs(value));
  const last = Math.floor(Math.log10(width)) - 1;
  const size = Math.floor(Math.log10(Math.max(Math.abs(lower), Math.abs(upper))));
  const written = (number) => {
    const kept = Math.round(number / 10 ** last) * 10 ** last + 0;
    if (size > -4 && size < 6) return kept.toFixed(Math.max(-last, 0));
    return kept ? kept.toExponential(Math.max(Math.floor(Math.log10(Math.abs(kept))) - last, 0)) : "0";
  };
  return [written(value), `${written(lower)} to ${written(upper)}`];
}

export function figure(value, digits = 6) {
  if (value === null || value === undefined) return "–";
  const kept = Number(value.toPrecision(digits));
  return kept && (Math.abs(kept) < 1e-3 || Math.abs(kept) >= 1e6) ? kept.toExponential() : String(kept);
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** What a user typed, with a point or a comma for decimals. Other text is left for the server to name. */
export function typedNumber(text) {
  const plain = /^[-+]?[1-9]\d{0,2},\d{3}$/.test(text.trim()) ? text : text.replace(",", ".");
  return Number.isFinite(Number(plain)) ? Number(plain) : text;
}
