const TO_THE_CENT = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
const SMALL = { minimumFractionDigits: 2, maximumFractionDigits: 6 };
const large = new Intl.NumberFormat('en-US', TO_THE_CENT);
const small = new Intl.NumberFormat('en-US', SMALL);

/** Formats dollars to the cent, or more finely below a dollar, so that a small cost never reads as zero. */
export function dollars(usd: number): string {
  if (usd > 0 && usd < 1e-6) return '<$0.000001';
  return `$${(usd < 1 ? small : large).format(usd)}`;
}
