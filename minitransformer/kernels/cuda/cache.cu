// A warp takes one head of one hypothesis, whose single query reads a list of the cache's rows.
// Eight lanes share a row, so four rows are read at once.
// `bias`, if given, is added to the scores: a number for each place in the list and each head.
constexpr int WARPS = 4, K_CHUNKS = (D_K + 63) / 64, V_CHUNKS = (D_V + 63) / 64;
#define EACH_CHUNK(chunk, column, CHUNKS, WIDTH) \
  EACH(chunk, CHUNKS) if (int column = 64 * chunk + lane() % 8 * 8; column < WIDTH)

KERNEL attend_to_rows(T* y, const T* q, const T* keys, const T* values, OPTIONAL const float* bias,
                      const int* lists, const int* lengths, const int* chosen, int list_pitch,
                      int hypotheses, int heads, float scale) {
  Index number = WARPS * blockIdx.x + warp();
  int hypothesis = number / heads, head = number % heads;
  if (hypothesis >= hypotheses) return;
  const int* rows = lists + Index(chosen[hypothesis]) * list_pitch;
  int length = lengths[chosen[hypothesis]];

  Eight query[K_CHUNKS] = {}, output[V_CHUNKS] = {};
  EACH_CHUNK(chunk, column, K_CHUNKS, D_K) {
    query[chunk] = load8(q + number * D_K + column);
    query[chunk] *= scale;
  }

  float highest = FORBIDDEN, total = 0;
  for (int first = 0; first < length; first += 4) {
    int place = first + lane() / 8;
    Index row = Index(rows[min(place, length - 1)]) * heads + head;
    Eight value[V_CHUNKS] = {};
    EACH_CHUNK(chunk, column, V_CHUNKS, D_V)
      value[chunk] = load8(values + row * D_V + column);
    float score = 0;
    EACH_CHUNK(chunk, column, K_CHUNKS, D_K) {
      Eight key = load8(keys + row * D_K + column);
      EACH(i, 8) score += query[chunk].at[i] * key.at[i];
    }
    score = lanes_sum<8>(score);
    if (place >= length) continue;
    if (bias) score += bias[place * heads + head];
    float peak = fmaxf(highest, score), fade = __expf(highest - peak);
    float weight = __expf(score - peak);
    highest = peak;
    total = total * fade + weight;
    EACH(chunk, V_CHUNKS) EACH(i, 8)
      output[chunk].at[i] = output[chunk].at[i] * fade + weight * value[chunk].at[i];
  }

  // Merge the four groups. Each total is held by eight lanes.
  float fade = __expf(highest - lanes_max(highest));
  float share = fade / (lanes_sum(total * fade) / 8);
  EACH(chunk, V_CHUNKS) EACH(i, 8) {
    float x = output[chunk].at[i] * share;
    x += __shfl_xor_sync(WHOLE_WARP, x, 8);
    output[chunk].at[i] = x + __shfl_xor_sync(WHOLE_WARP, x, 16);
  }
  if (lane() >= 8) return;
  EACH_CHUNK(chunk, column, V_CHUNKS, D_V)
    store8(y + number * D_V + column, output[chunk]);
}
