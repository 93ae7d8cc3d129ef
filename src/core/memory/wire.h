// Tagged fields, and the three visitors that write, read and validate them.
//
// A field is a 16-bit tag, a byte for its wire type, and a value; all numbers are little-endian.
// The type's low four bits are the value's size, or 0 if a 32-bit size comes first, so any field
// can be skipped. A group's value is more fields. A list is a group whose tags count from 1.
// What is zero or empty is left out, and what is missing reads as zero or empty.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

namespace margin::wire {

using Tag = uint16_t;

enum Type : uint8_t {
    kUnsigned = 0x10,
    kSigned = 0x20,
    kFloat = 0x30,
    kFields = 0x40,
    kChars = 0x50
};

template <typename Value> struct Number {
    static constexpr uint8_t kType = sizeof(Value) | (std::is_floating_point_v<Value> ? kFloat
                                                      : std::is_signed_v<Value>       ? kSigned
                                                                                      : kUnsigned);
    using Bits = std::conditional_t<sizeof(Value) == 1, uint8_t,
                                    std::conditional_t<sizeof(Value) == 4, uint32_t, uint64_t>>;
    Value least{};
    Value most{};
    bool bounded = false;
};

struct Text {}; // with its zero byte, so that it can be used where it lies
struct Group {};

template <typename Item> struct List {
    Item item;
    size_t most;
};

constexpr Number<uint8_t> kU8;
constexpr Number<uint32_t> kU32;
constexpr Number<uint64_t> kU64;
constexpr Number<int32_t> kI32;
constexpr Number<int64_t> kI64;
constexpr Number<float> kF32;
constexpr Number<double> kF64;
constexpr Text kText;
constexpr Group kGroup;

template <typename Value> constexpr Number<Value> within(Value least, Value most) {
    return {least, most, true};
}

template <typename Item> constexpr List<Item> list_of(Item item, size_t most = SIZE_MAX) {
    return {item, most};
}

inline uint64_t little_endian(std::string_view bytes) {
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size(); i++)
        number |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return number;
}

struct Field {
    Tag tag;
    uint8_t type;
    std::string_view value;
};

// Removes the first field from the bytes, unless it is cut short.
inline std::optional<Field> take_field(std::string_view &bytes) {
    if (bytes.size() < 3)
        return std::nullopt;
    const auto tag = static_cast<Tag>(little_endian(bytes.substr(0, 2)));
    const auto type = static_cast<uint8_t>(bytes[2]);
    const size_t start = type % 16 != 0 ? 3 : 7;
    const size_t size = type % 16 != 0 ? type % 16 : little_endian(bytes.substr(3, 4));
    if (bytes.size() < start || bytes.size() - start < size)
        return std::nullopt;
    const Field field{tag, type, bytes.substr(start, size)};
    bytes.remove_prefix(start + size);
    return field;
}

// Is called as visit(tag, wire type, member). A group's members are listed by an overload of
// fields(visit, group) in this namespace. A member whose type is not its wire type does not
// compile.
template <typename Self> class Visitor {
public:
    template <typename Value> void operator()(Tag tag, Number<Value> number, Value &value) {
        self().number(tag, number, value);
    }
    void operator()(Tag tag, Text, const char *&text) { self().text(tag, text); }
    template <typename Members> void operator()(Tag tag, Group, Members &members) {
        self().group(tag, [&] { fields(*this, members); });
    }
    template <typename Item, typename Value, size_t kSize>
    void operator()(Tag tag, List<Item> list, Value (&values)[kSize]) {
        self().group(tag, [&] {
            for (size_t i = 0; i < std::min(kSize, list.most); i++)
                (*this)(static_cast<Tag>(i + 1), list.item, values[i]);
        });
    }

private:
    Self &self() { return static_cast<Self &>(*this); }
};

// Like snprintf, it counts what does not fit.
class Writer : public Visitor<Writer> {
public:
    Writer(char *out, size_t capacity) : out_(out), capacity_(capacity) {}

    [[nodiscard]] size_t size() const { return size_; }

    void append(uint64_t number, size_t bytes) {
        place(size_, number, bytes);
        size_ += bytes;
    }
    void append(std::string_view bytes) {
        if (size_ < capacity_)
            bytes.copy(out_ + size_, capacity_ - size_);
        size_ += bytes.size();
    }

    template <typename Value> void number(Tag tag, Number<Value>, Value value) {
        typename Number<Value>::Bits bits = 0;
        std::memcpy(&bits, &value, sizeof value);
        if (bits == 0)
            return;
        begin(tag, Number<Value>::kType);
        append(bits, sizeof bits);
    }
    void text(Tag tag, const char *text) {
        if (text != nullptr && text[0] != '\0')
            sized(tag, kChars, [&] { append({text, std::strlen(text) + 1}); });
    }
    template <typename Body> void group(Tag tag, const Body &body) { sized(tag, kFields, body); }

private:
    void place(size_t at, uint64_t number, size_t bytes) {
        for (size_t i = 0; i < bytes && at + i < capacity_; i++)
            out_[at + i] = static_cast<char>(number >> (8 * i));
    }
    void begin(Tag tag, uint8_t type) {
        append(tag, sizeof tag);
        append(type, sizeof type);
    }
    template <typename Body> void sized(Tag tag, Type type, const Body &body) {
        const size_t before = size_;
        begin(tag, type);
        append(0, 4);
        const size_t start = size_;
        body();
        place(start - 4, size_ - start, 4);
        if (size_ == start)
            size_ = before;
    }

    char *out_;
    size_t capacity_;
    size_t size_ = 0;
};

// Passes over tags that it is not asked for, which another release may have written.
class Reader : public Visitor<Reader> {
public:
    explicit Reader(std::string_view fields) : fields_(fields) {}

    [[nodiscard]] bool well_formed() const { return well_formed_; }

    template <typename Value> void number(Tag tag, Number<Value>, Value &value) {
        const auto bits = static_cast<typename Number<Value>::Bits>(
            little_endian(find(tag, Number<Value>::kType)));
        std::memcpy(&value, &bits, sizeof value);
    }
    void text(Tag tag, const char *&text) {
        const std::string_view bytes = find(tag, kChars);
        well_formed_ &= bytes.empty() || bytes.find('\0') == bytes.size() - 1;
        text = bytes.empty() ? "" : bytes.data();
    }
    template <typename Body> void group(Tag tag, const Body &body) {
        const std::string_view outer = fields_;
        fields_ = find(tag, kFields);
        for (std::string_view rest = fields_; well_formed_ && !rest.empty();)
            well_formed_ = take_field(rest).has_value();
        body();
        fields_ = outer;
    }

private:
    std::string_view find(Tag tag, uint8_t type) {
        std::string_view rest = fields_;
        while (const std::optional<Field> field = take_field(rest)) {
            if (field->tag == tag && field->type == type)
                return field->value;
            well_formed_ &= field->tag != tag;
        }
        return {};
    }

    std::string_view fields_;
    bool well_formed_ = true;
};

class Validator : public Visitor<Validator> {
public:
    [[nodiscard]] bool valid() const { return valid_; }

    template <typename Value> void number(Tag, Number<Value> number, Value value) {
        valid_ &= !number.bounded || (value >= number.least && value <= number.most);
    }
    void text(Tag, const char *) {}
    template <typename Body> void group(Tag, const Body &body) { body(); }

private:
    bool valid_ = true;
};

} // namespace margin::wire
