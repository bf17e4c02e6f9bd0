// GroupQueryAttention: causal attention whose samples each have a length of their own in one cache.
#include <algorithm>

#include "kernels/indexer.cuh"
#include "kernels/launch.cuh"
#include "kernels/rotate.hpp"
#include "ops/heads.hpp"
#include "ops/registry.hpp"

namespace ortdiag::cuda {
namespace {

struct Lengths {
  const int32_t* last_keys;  // Of each sample, the new tokens included.
  int64_t tokens;
  bool is_prompt;  // It has no past, and its shorter samples are padded at the end.

  __device__ int64_t past(int64_t sample) const {
    const int64_t before = last_keys[sample] + 1 - tokens;
    return is_prompt || before < 0 ? 0 : before;
  }
};

struct NumberTokens {
  int64_t* positions;
  Lengths lengths;
  Divisor tokens;

  __device__ void operator()(int64_t i) const {
    const auto [sample, token] = tokens.divide(i);
    positions[i] = lengths.past(sample) + token;
  }
};

struct AllowKeys {
  uint8_t* allowed;
  Lengths lengths;
  Divisor keys, tokens;
  int64_t window;

  __device__ void operator()(int64_t i) const {
    const auto [row, key] = keys.divide(i);
    const auto [sample, token] = tokens.divide(row);
    const int64_t distance = lengths.past(sample) + token - key;
    allowed[i] = distance >= 0 && (window < 0 || distance < window) ? 1 : 0;
  }
};

template <class T>
struct Append {
  T* present;
  const T* past;
  const T* fresh;
  Lengths lengths;
  Divisor size, capacity, heads;
  int64_t past_capacity;

  __device__ void operator()(int64_t i) const {
    const auto [row, column] = size.divide(i);
    const auto [head, place] = capacity.divide(row);
    const int64_t token = place - lengths.past(heads.divide(head).whole);
    T value = static_cast<T>(0.0F);
    if (token < 0 && place < past_capacity)
      value = past[(head * past_capacity + place) * size.value() + column];
    if (token >= 0 && token < lengths.tokens)
      value = fresh[(head * lengths.tokens + token) * size.value() + column];
    present[i] = value;
  }
};

TensorView append(Call& call, const TensorView& fresh, const TensorView& past, size_t output,
                  const Lengths& lengths, int64_t total) {
  Shape shape = to_shape(fresh.shape);
  const bool has_past = past.rank() > 0;
  call.require(!has_past || (past.rank() == 4 && past.shape[0] == shape[0] &&
                             past.shape[1] == shape[1] && past.shape[3] == shape[3]),
               "a past state that matches the new keys and values");
  const int64_t past_capacity = has_past ? past.shape[2] : 0;
  shape[2] = std::max(past_capacity, total);
  const TensorView present =
      call.op.has_output(output) ? call.output(output, shape) : call.scratch(fresh.dtype, shape);
  Halves::dispatch(fresh.dtype, [&]<class T>() {
    for_each(call.device, present.count(),
             Append<T>{present.as<T>(), past.as<T>(), fresh.as<T>(), lengths, Divisor(shape[3]),
                       Divisor(shape[2]), Divisor(shape[1]), past_capacity});
  });
  return present;
}

Attention split_operands(Call& call) {
  const TensorView x = call.input(0);
  const int64_t heads = call.op.integer("num_heads");
  const int64_t shared = call.op.integer("kv_num_heads");
  call.require(x.rank() == 3 && heads > 0 && shared > 0,
               "queries of three axes, and numbers of heads");
  const bool is_packed = !call.op.has_input(1);
  const int64_t size = x.shape[2] / (is_packed ? heads + 2 * shared : heads);
  const auto memory = [&](int64_t index) {
    const TensorView source = is_packed ? x : call.input(index);
    call.require(
        is_packed || std::ranges::equal(source.shape, Shape{x.shape[0], x.shape[1], shared * size}),
        "a key and a value for each query");
    return split_heads(call, source, is_packed ? (heads + (index - 1) * shared) * size : 0,
                       shared * size, shared);
  };
  return {.queries = split_heads(call, x, 0, heads * size, heads),
          .keys = memory(1),
          .values = memory(2)};
}

void grouped_attention(Call& call) {
  Attention job = split_operands(call);
  const int64_t batch = job.queries.shape[0];
  const int64_t tokens = job.queries.shape[2];
  call.require(call.input(5).count() == batch && call.input(6).count() == 1,
               "a length for each sample, and one total");
  const int64_t total = integers(call.input(6))[0];
  const Lengths lengths{call.input(5).as<int32_t>(), tokens, tokens == total};

  if (call.op.integer("do_rotary") != 0) {
    const TensorView positions = call.scratch(DType::Int64, {batch, tokens});
    for_each(call.device, positions.count(),
             NumberTokens{positions.as<int64_t>(), lengths, Divisor(tokens)});
    for (TensorView* heads : {&job.queries, &job.keys}) {
      const TensorView rotated = call.scratch(heads->dtype, to_shape(heads->shape));
      rotate(call, {rotated, *heads, 0, call.input(7), call.input(8), positions,
                    call.op.integer("rotary_interleaved") != 0});
      *heads = rotated;
    }
  }
  job.keys = append(call, job.keys, call.input(3), 1, lengths, total);
  job.values = append(call, job.values, call.input(4), 2, lengths, total);
  const int64_t keys = job.keys.shape[2];
  job.allowed = call.scratch(DType::Bool, {batch, 1, tokens, keys});
  for_each(call.device, job.allowed.count(),
           AllowKeys{job.allowed.as<uint8_t>(), lengths, Divisor(keys), Divisor(tokens),
                     call.op.integer("local_window_size", -1)});
  job.scale = call.op.real("scale", 0);
  job.softcap = call.op.real("softcap", 0);
  attend_into_output(call, job, true);
}

}  // namespace

Registry grouped_attention_ops() {
  return {{"com.microsoft.GroupQueryAttention", grouped_attention}};
}

}  // namespace ortdiag::cuda
