#include "mutators.hpp"

#include <onnx/defs/schema.h>

#include <array>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

namespace ortdiag::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Random = std::minstd_rand;

template <class List>
const auto& any_of(const List& list, Random& random) {
  return list[random() % list.size()];
}

int64_t odd_integer(Random& random) {
  constexpr std::array<int64_t, 10> kEdges{
      64,        65,        1000,          INT32_MAX, int64_t{1} << 32,
      INT64_MAX, INT64_MIN, INT64_MAX / 2, -1000,     -INT64_MAX};
  return random() % 3 == 0 ? any_of(kEdges, random) : static_cast<int64_t>(random() % 24) - 4;
}

double odd_real(Random& random) {
  return any_of(std::array{0.0, -1.0, 0.5, 3.0, 1e-30, 1e30, 1e300, -1e300, HUGE_VAL, std::nan("")},
                random);
}

struct Slot {
  Message* message;
  const FieldDescriptor* field;
  int index;  // Negative unless the field is repeated.
};

void collect(Message& message, std::vector<Slot>& slots) {
  const auto& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool is_list = field->is_repeated();
    for (int i = is_list ? 0 : -1; i < (is_list ? access.FieldSize(message, field) : 0); ++i) {
      slots.push_back({&message, field, i});
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
      collect(is_list ? *access.MutableRepeatedMessage(&message, field, i)
                      : *access.MutableMessage(&message, field),
              slots);
    }
  }
}

std::string text_at(const Slot& slot) {
  const auto& access = *slot.message->GetReflection();
  return slot.index < 0 ? access.GetString(*slot.message, slot.field)
                        : access.GetRepeatedString(*slot.message, slot.field, slot.index);
}

// Another operator, a tensor with one integer changed, or a name from elsewhere in the model.
std::string odd_text(const Slot& slot, const std::vector<Slot>& slots, Random& random) {
  static const std::vector<onnx::OpSchema> kSchemas = onnx::OpSchemaRegistry::get_all_schemas();
  if (slot.field->name() == "op_type") return any_of(kSchemas, random).Name();
  if (std::string data = text_at(slot);
      slot.field->name() == "raw_data" && data.size() >= sizeof(int64_t)) {
    const int64_t value = odd_integer(random);
    std::memcpy(&data[random() % (data.size() / sizeof(value)) * sizeof(value)], &value,
                sizeof(value));
    return data;
  }
  for (int attempt = 0; attempt < 50; ++attempt) {
    if (const Slot& other = any_of(slots, random); other.field == slot.field) return text_at(other);
  }
  return "";
}

void change(const Slot& slot, const std::vector<Slot>& slots, Random& random) {
  using Access = google::protobuf::Reflection;
  const Access& access = *slot.message->GetReflection();
  const auto set = [&]<class T>(void (Access::*one)(Message*, const FieldDescriptor*, T) const,
                                void (Access::*of_list)(Message*, const FieldDescriptor*, int, T)
                                    const,
                                void (Access::*add)(Message*, const FieldDescriptor*, T) const,
                                const auto& value) {
    if (slot.index < 0) return (access.*one)(slot.message, slot.field, static_cast<T>(value));
    if (random() % 5 == 0) return (access.*add)(slot.message, slot.field, static_cast<T>(value));
    (access.*of_list)(slot.message, slot.field, slot.index, static_cast<T>(value));
  };
  if (random() % 5 == 0) {
    if (slot.index < 0) return access.ClearField(slot.message, slot.field);
    return access.RemoveLast(slot.message, slot.field);
  }
  switch (slot.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return set(&Access::SetInt32, &Access::SetRepeatedInt32, &Access::AddInt32,
                 odd_integer(random));
    case FieldDescriptor::CPPTYPE_INT64:
      return set(&Access::SetInt64, &Access::SetRepeatedInt64, &Access::AddInt64,
                 odd_integer(random));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return set(&Access::SetFloat, &Access::SetRepeatedFloat, &Access::AddFloat, odd_real(random));
    case FieldDescriptor::CPPTYPE_STRING:
      return set.operator()<std::string>(&Access::SetString, &Access::SetRepeatedString,
                                         &Access::AddString, odd_text(slot, slots, random));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (slot.index > 0) access.SwapElements(slot.message, slot.field, slot.index, 0);
      return;
    default: return;
  }
}

void collect(nlohmann::json& value, std::vector<nlohmann::json*>& values, int depth) {
  values.push_back(&value);
  if (!value.is_structured() || depth > 16) return;
  for (nlohmann::json& part : value) collect(part, values, depth + 1);
}

}  // namespace

std::string mutate_model(const std::string& bytes, Random& random) {
  onnx::ModelProto model;
  std::vector<Slot> slots;
  if (model.ParseFromString(bytes)) collect(model, slots);
  if (slots.empty()) return "";
  change(any_of(slots, random), slots, random);
  return model.SerializeAsString();
}

std::string mutate_json(const std::string& text, Random& random) {
  nlohmann::json root = nlohmann::json::parse(text, nullptr, false);
  if (!root.is_structured()) return "";
  std::vector<nlohmann::json*> values;
  collect(root, values, 0);
  nlohmann::json& value = *any_of(values, random);
  const nlohmann::json other = *any_of(values, random);
  if (random() % 6 == 0) {
    value =
        any_of(std::vector<nlohmann::json>{nullptr, nlohmann::json::array(), "", other}, random);
  } else if (value.is_number() || value.is_null()) {
    value =
        random() % 2 == 0 ? nlohmann::json(odd_integer(random)) : nlohmann::json(odd_real(random));
  } else if (value.is_array() && !value.empty()) {
    if (random() % 2 == 0) {
      value.erase(random() % value.size());
    } else {
      value.push_back(nlohmann::json(any_of(value, random)));
    }
  } else if (value.is_object() && !value.empty()) {
    value.erase(std::next(value.begin(), static_cast<ptrdiff_t>(random() % value.size())));
  } else {
    value = value.is_string() && !other.is_string()
                ? nlohmann::json(std::to_string(odd_integer(random)))
                : other;
  }
  return root.dump();
}

}  // namespace ortdiag::fuzz
