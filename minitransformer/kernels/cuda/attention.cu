// A warp takes 16 tokens of one head of one sentence, and walks over the other side 16 at a time.
// Heads are D_K and D_V wide. Keys begin at column k_start of kv, and values follow them.
#include "tiles.cuh"

struct Workspace {
  Tile<D_K> q, k;
  Tile<D_V> v, dy;
};

struct Task {
  int sentence, head, first;  // first: the place in the sentence of this warp's first token
};

// Neighbouring warps share a sentence and a head, and so find each other's rows in the cache.
DEVICE Task task_of_warp(int heads, int tiles) {
  int number = WARPS * blockIdx.x + warp();
  return {number / tiles / heads, number / tiles % heads, number % tiles * TILE};
}

// y = softmax(Q K^T) V, with a running maximum and total, so that no score reaches memory.
KERNEL attend(T* y, float* log_totals, const T* q, const T* kv, const float* q_bias,
              const float* v_bias, const int* q_starts, const int* q_lengths, const int* k_starts,
              const int* k_lengths, int sentences, int heads, int q_pitch, int kv_pitch,
              int k_start, int causal, float scale, int tiles) {
  __shared__ Tile<D_K> all_queries[WARPS], all_keys[WARPS];
  __shared__ Tile<D_V> all_values[WARPS];
  auto [sentence, head, first] = task_of_warp(heads, tiles);
  if (sentence >= sentences || first >= q_lengths[sentence]) return;
  Tile<D_K>&queries = all_queries[warp()], &keys = all_keys[warp()];
  Tile<D_V>& values = all_values[warp()];
  Index row = q_starts[sentence] + first;
  int rows = q_lengths[sentence] - first, length = k_lengths[sentence];
  fill(queries, q + row * q_pitch + head * D_K, q_pitch, rows, q_bias + head * D_K);

  Sums<D_V> output = {};
  float highest[2] = {FORBIDDEN, FORBIDDEN}, total[2] = {};
  for (int key = 0; key < (causal ? min(length, first + TILE) : length); key += TILE) {
    const T* source = kv + Index(k_starts[sentence] + key) * kv_pitch + k_start;
    __syncwarp();
    fill(keys, source + head * D_K, kv_pitch, length - key);
    fill(values, source + heads * D_K + head * D_V, kv_pitch, length - key, v_bias + head * D_V);
    __syncwarp();

    Sums<TILE> s = dots(queries, keys);
    float peak[2] = {highest[0], highest[1]}, fade[2];
    EACH(j, 2) EACH(e, 4) {
      int place = key + column_of(j, e);
      bool allowed = place < length && (!causal || place <= first + row_of(e));
      s.at[j][e] = allowed ? s.at[j][e] * scale : FORBIDDEN;
      peak[e / 2] = fmaxf(peak[e / 2], s.at[j][e]);
    }
    EACH(half, 2) {
      peak[half] = lanes_max<4>(peak[half]);
      fade[half] = __expf(highest[half] - peak[half]);
      highest[half] = peak[half];
      total[half] *= fade[half];
    }
    EACH(j, 2) EACH(e, 4) total[e / 2] += s.at[j][e] = __expf(s.at[j][e] - highest[e / 2]);
    EACH(j, Sums<D_V>::GROUPS) EACH(e, 4) output.at[j][e] *= fade[e / 2];
    mix(output, s, values);
  }

  float inverse[2];
  EACH(half, 2) {
    total[half] = lanes_sum<4>(total[half]);
    inverse[half] = 1 / total[half];
    if (lane() % 4 == 0 && row_of(2 * half) < rows)
      log_totals[(row + row_of(2 * half)) * heads + head] = highest[half] + logf(total[half]);
  }
  EACH(j, Sums<D_V>::GROUPS) EACH(e, 4) output.at[j][e] *= inverse[e / 2];
  flush(y + (row * heads + head) * D_V, heads * D_V, rows, output, values);
}

// Softmax's second term, dy . y, for each row of a tile. Lanes 2r and 2r + 1 hold that of row r.
DEVICE float drifts_of(const Tile<D_V>& dy, const T* y, int pitch, int rows) {
  int row = lane() / 2;
  float sum = 0;
  for (int column = lane() % 2 * 8; column < D_V; column += 16) {
    Eight a = load8(&dy.at[row][column]), b = load8(y + min(row, rows - 1) * pitch + column);
    EACH(i, 8) sum += a.at[i] * b.at[i];
  }
  return lanes_sum<2>(sum);
}

// One head of one sentence. Each pointer is to its first row.
struct Head {
  const T *q, *k, *v, *y, *dy;
  const float *q_bias, *v_bias, *log_totals;
  int queries, keys, heads, q_pitch, kv_pitch, causal;
  float scale;

  // Both return when the whole warp can read the tiles.
  DEVICE float load_queries(Workspace& w, int first) const {
    Index at = Index(first) * heads * D_V;
    __syncwarp();
    fill(w.q, q + Index(first) * q_pitch, q_pitch, queries - first, q_bias);
    fill(w.dy, dy + at, heads * D_V, queries - first);
    __syncwarp();
    return drifts_of(w.dy, y + at, heads * D_V, queries - first);
  }

  DEVICE void load_keys(Workspace& w, int first) const {
    __syncwarp();
    fill(w.k, k + Index(first) * kv_pitch, kv_pitch, keys - first);
    fill(w.v, v + Index(first) * kv_pitch, kv_pitch, keys - first, v_bias);
    __syncwarp();
  }

  DEVICE float log_total(int query) const { return log_totals[min(query, queries - 1) * heads]; }
};

DEVICE void queries_backward(T* dq, const Head& h, int first, Workspace& w) {
  float drifts = h.load_queries(w, first), drift[2], log_total[2];
  EACH(half, 2) {
    drift[half] = __shfl_sync(WHOLE_WARP, drifts, 2 * row_of(2 * half));
    log_total[half] = h.log_total(first + row_of(2 * half));
  }
  Sums<D_K> gradient = {};
  for (int key = 0; key < (h.causal ? min(h.keys, first + TILE) : h.keys); key += TILE) {
    h.load_keys(w, key);
    Sums<TILE> s = dots(w.q, w.k), ds = dots(w.dy, w.v);
    EACH(j, 2) EACH(e, 4) {
      int place = key + column_of(j, e);
      bool allowed = place < h.keys && (!h.causal || place <= first + row_of(e));
      float weight = allowed ? __expf(s.at[j][e] * h.scale - log_total[e / 2]) : 0;
      ds.at[j][e] = weight * (ds.at[j][e] - drift[e / 2]) * h.scale;
    }
    mix(gradient, ds, w.k);
  }
  flush(dq + Index(first) * h.q_pitch, h.q_pitch, h.queries - first, gradient, w.k);
}

DEVICE void keys_backward(T* dk, T* dv, const Head& h, int first, Workspace& w) {
  h.load_keys(w, first);
  Sums<D_K> keys_gradient = {};
  Sums<D_V> values_gradient = {};
  for (int query = h.causal ? first : 0; query < h.queries; query += TILE) {
    float drifts = h.load_queries(w, query);
    Sums<TILE> s = dots(w.k, w.q), ds = dots(w.v, w.dy);  // keys down, queries across
    EACH(j, 2) EACH(e, 2) {
      int place = query + column_of(j, e);
      float drift = __shfl_sync(WHOLE_WARP, drifts, 2 * column_of(j, e));
      float log_total = h.log_total(place);
      EACH(half, 2) {
        int at = 2 * half + e;
        bool allowed = place < h.queries && (!h.causal || first + row_of(at) <= place);
        s.at[j][at] = allowed ? __expf(s.at[j][at] * h.scale - log_total) : 0;
        ds.at[j][at] = s.at[j][at] * (ds.at[j][at] - drift) * h.scale;
      }
    }
    mix(values_gradient, s, w.dy);
    mix(keys_gradient, ds, w.q);
  }
  flush(dk + Index(first) * h.kv_pitch, h.kv_pitch, h.keys - first, keys_gradient, w.k);
  flush(dv + Index(first) * h.kv_pitch, h.kv_pitch, h.keys - first, values_gradient, w.v);
}

// A warp writes the gradient of 16 queries, then that of 16 keys and their values. So no two warps
// add to the same row, and none waits for another.
KERNEL attend_backward(T* dq, T* dkv, const T* dy, const T* y, const float* log_totals, const T* q,
                       const T* kv, const float* q_bias, const float* v_bias, const int* q_starts,
                       const int* q_lengths, const int* k_starts, const int* k_lengths,
                       int sentences, int heads, int q_pitch, int kv_pitch, int k_start, int causal,
                       float scale, int tiles) {
  __shared__ Workspace workspaces[WARPS];
  auto [sentence, head, first] = task_of_warp(heads, tiles);
  if (sentence >= sentences) return;
  Index row = q_starts[sentence], keys_at = Index(k_starts[sentence]) * kv_pitch + k_start;
  Index q_at = row * q_pitch + head * D_K, y_at = (row * heads + head) * D_V;
  Index k_at = keys_at + head * D_K, v_at = keys_at + heads * D_K + head * D_V;
  Head h = {q + q_at, kv + k_at, kv + v_at, y + y_at, dy + y_at,
            q_bias + head * D_K, v_bias + head * D_V, log_totals + row * heads + head,
            q_lengths[sentence], k_lengths[sentence], heads, q_pitch, kv_pitch, causal, scale};
  if (first < h.queries) queries_backward(dq + q_at, h, first, workspaces[warp()]);
  if (first < h.keys) keys_backward(dkv + k_at, dkv + v_at, h, first, workspaces[warp()]);
}
