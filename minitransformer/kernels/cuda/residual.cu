// y = x + Dropout(update). Without x it is the backward pass, which draws the same mask again.
KERNEL add_dropped(T* __restrict__ y, OPTIONAL const T* __restrict__ x,
                   const T* __restrict__ update, Index size, OPTIONAL const unsigned* seed,
                   int site, int threshold, float boost) {
  Index at = 8 * thread_number();
  if (at >= size) return;
  Eight sum = Dropout{seed, site, threshold, boost}(load8(update + at), at);
  if (x) sum += load8(x + at);
  store8(y + at, sum);
}
