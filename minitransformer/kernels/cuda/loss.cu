// A block takes one row of logits, and reads it twice: the second time from the cache.
// If `lift` is not 0, the row is replaced by lift * (softmax - smoothed target).
KERNEL cross_entropy(float* losses, T* logits, const int* labels, int vocabulary, int pitch,
                     float smoothing, float lift) {
  T* row = logits + Index(blockIdx.x) * pitch;
  int label = labels[blockIdx.x];
  float spread = smoothing / vocabulary;
  float highest = FORBIDDEN, total = 0, all = 0, right = 0;
  for (int column = 8 * threadIdx.x; column < vocabulary; column += 8 * blockDim.x) {
    Eight x = load8(row + column);
    float before = highest;
    EACH(i, 8) {
      if (column + i < vocabulary) all += x.at[i];
      else x.at[i] = FORBIDDEN;
      if (column + i == label) right = x.at[i];
      highest = fmaxf(highest, x.at[i]);
    }
    total *= __expf(before - highest);
    EACH(i, 8) total += __expf(x.at[i] - highest);
  }
  float shift = block_max(highest);
  float log_total = shift + logf(block_sum(total * __expf(highest - shift)));
  float expected = block_sum(spread * all + (1 - smoothing) * right);
  bool known = 0 <= label && label < vocabulary;  // a kernel cannot raise an error
  if (threadIdx.x == 0) losses[blockIdx.x] = known ? log_total - expected : not_a_number();
  if (lift == 0) return;

  for (int column = 8 * threadIdx.x; column < vocabulary; column += 8 * blockDim.x) {
    Eight x = load8(row + column);
    EACH(i, 8) {
      float target = column + i == label ? spread + (1 - smoothing) : spread;
      x.at[i] = lift * (__expf(x.at[i] - log_total) - target);
    }
    store8(row + column, x);
  }
}

// One block, so that the order of the sum is fixed.
KERNEL sum_all(Scalar* total, const float* values, int size) {
  float sum = 0;
  for (int at = threadIdx.x; at < size; at += blockDim.x) sum += values[at];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *total = sum;
}

KERNEL scale(T* y, const T* x, const Scalar* factor, Index size) {
  Index at = 8 * thread_number();
  if (at >= size) return;
  Eight values = load8(x + at);
  values *= *factor;
  store8(y + at, values);
}
