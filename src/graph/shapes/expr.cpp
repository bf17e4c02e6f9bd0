#include "ortdiag/graph/expr.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ortdiag::graph {
namespace {

constexpr size_t kMostTerms = 32;
constexpr int kLargestExpr = 400;  // In atoms, counted as if written out.

int64_t floor_quotient(int64_t a, int64_t positive) {
  return a / positive - (a % positive < 0 ? 1 : 0);
}

}  // namespace

struct Bounds {
  double least;
  double most;

  Bounds operator*(const Bounds& other) const {
    const auto [low, high] = std::minmax(
        {least * other.least, least * other.most, most * other.least, most * other.most});
    return {std::max(low, -1e100), std::min(high, 1e100)};
  }
};

struct Expr::Atom {
  enum class Kind : uint8_t { Symbol, Quotient, Min, Max, Broadcast };
  Kind kind;
  Exprs arguments;
  Bounds bounds;
  std::string name;
  uint64_t hash = 0;
  uint64_t id = 0;  // Of a symbol.
  int size = 1;
};

struct Expr::Term {
  int64_t factor;
  std::vector<std::shared_ptr<const Atom>> atoms;  // By hash.

  uint64_t key() const {
    uint64_t key = 0;
    for (const auto& atom : atoms) key = mix_hash(key, atom->hash);
    return key;
  }
};

struct Expr::Sum {
  std::vector<Term> terms;  // By key.
  Bounds bounds{0, 0};
  uint64_t hash = 0;
  int size = 0;
};

struct Algebra {
  using Atom = Expr::Atom;
  using Term = Expr::Term;
  using Kind = Atom::Kind;

  static uint64_t hash_of(const std::shared_ptr<const Atom>& atom) { return atom->hash; }

  // The constant is the term with no atom.
  static std::vector<Term> terms_of(const Expr& expr) {
    std::vector<Term> terms = expr.sum_ ? expr.sum_->terms : std::vector<Term>();
    if (expr.constant_ != 0) terms.push_back({expr.constant_, {}});
    return terms;
  }

  static Expr add_up(std::vector<Term> terms) {
    std::ranges::sort(terms, {}, &Term::key);
    Expr result;
    Expr::Sum sum;
    for (Term& term : terms) {
      const bool joins_last = !sum.terms.empty() && sum.terms.back().key() == term.key();
      if (!term.atoms.empty() && !joins_last) {
        sum.terms.push_back(std::move(term));
        continue;
      }
      int64_t& total = term.atoms.empty() ? result.constant_ : sum.terms.back().factor;
      if (__builtin_add_overflow(total, term.factor, &total)) return Expr::unknown();
    }
    std::erase_if(sum.terms, [](const Term& term) { return term.factor == 0; });
    for (const Term& term : sum.terms) {
      Bounds bounds{static_cast<double>(term.factor), static_cast<double>(term.factor)};
      for (const auto& atom : term.atoms) {
        bounds = bounds * atom->bounds;
        sum.size += atom->size;
      }
      sum.bounds = {sum.bounds.least + bounds.least, sum.bounds.most + bounds.most};
      sum.hash = mix_hash(mix_hash(sum.hash, term.key()), term.factor);
    }
    if (sum.terms.size() > kMostTerms || sum.size > kLargestExpr) return Expr::unknown();
    if (!sum.terms.empty()) result.sum_ = std::make_shared<const Expr::Sum>(std::move(sum));
    return result;
  }

  static Expr from_atom(Atom atom) {
    return add_up({{1, {std::make_shared<const Atom>(std::move(atom))}}});
  }

  static Expr apply(Kind kind, Exprs arguments, Bounds bounds) {
    if (bounds.least == bounds.most)
      return std::abs(bounds.least) < 1e15 ? static_cast<int64_t>(bounds.least) : Expr::unknown();
    if (kind != Kind::Quotient) std::ranges::sort(arguments, {}, &Expr::hash);
    Atom atom{.kind = kind, .bounds = bounds, .hash = static_cast<uint64_t>(kind)};
    for (const Expr& argument : arguments) {
      atom.hash = mix_hash(atom.hash, argument.hash());
      atom.size += argument.sum_ ? argument.sum_->size : 1;
    }
    atom.arguments = std::move(arguments);
    return from_atom(std::move(atom));
  }

  // The atom, if the expression is that and a constant.
  static const Atom* lone_atom(const Expr& expr, Kind kind) {
    if (!expr.sum_ || expr.sum_->terms.size() != 1) return nullptr;
    const Term& term = expr.sum_->terms[0];
    return term.factor == 1 && term.atoms.size() == 1 && term.atoms[0]->kind == kind
               ? term.atoms[0].get()
               : nullptr;
  }

  static Exprs operands(const Expr& expr, Kind kind) {
    const Atom* atom = expr.constant_ == 0 ? lone_atom(expr, kind) : nullptr;
    return atom ? atom->arguments : Exprs{expr};
  }

  static Expr divide_by_constant(const Expr& a, int64_t divisor) {
    std::vector<Term> whole{{floor_quotient(a.constant_, divisor), {}}};
    std::vector<Term> rest;
    int64_t common = divisor;
    for (const Term& term : a.sum_ ? a.sum_->terms : std::vector<Term>()) {
      if (term.factor % divisor == 0) {
        whole.push_back({term.factor / divisor, term.atoms});
      } else {
        rest.push_back(term);
        common = std::gcd(common, term.factor % divisor);
      }
    }
    if (rest.empty()) return add_up(whole);
    for (Term& term : rest) term.factor /= common;
    rest.push_back(
        {(a.constant_ % divisor + (a.constant_ % divisor < 0 ? divisor : 0)) / common, {}});
    divisor /= common;
    const Expr dividend = add_up(rest);
    // (x//m + c)//n is (x + c*m)//(m*n).
    if (const Atom* inner = lone_atom(dividend, Kind::Quotient);
        inner && inner->arguments[1].constant()) {
      const Expr& m = inner->arguments[1];
      return add_up(whole) + floor_div(inner->arguments[0] + m * dividend.constant_, m * divisor);
    }
    const auto scaled = [&](double bound) {
      return std::floor(bound / static_cast<double>(divisor));
    };
    return add_up(whole) + apply(Kind::Quotient, {dividend, divisor},
                                 {scaled(dividend.least()), scaled(dividend.most())});
  }

  static Expr divide(const Expr& a, const Expr& b) {
    if (a == b) return 1;
    // Atoms that every term shares with a one-term divisor cancel.
    std::vector<Term> above = terms_of(a);
    std::vector<Term> below = terms_of(b);
    for (size_t i = below.size() == 1 ? below[0].atoms.size() : 0; i-- > 0;) {
      const auto position = [&](Term& term) {
        return std::ranges::find(term.atoms, below[0].atoms[i]->hash, hash_of);
      };
      if (std::ranges::any_of(above,
                              [&](Term& term) { return position(term) == term.atoms.end(); }))
        continue;
      for (Term& term : above) term.atoms.erase(position(term));
      below[0].atoms.erase(below[0].atoms.begin() + static_cast<ptrdiff_t>(i));
    }
    const Expr dividend = add_up(above);
    const Expr divisor = add_up(below);
    if (divisor.constant()) return floor_div(dividend, divisor);
    Bounds bounds{std::min(dividend.least(), 0.0), std::max(dividend.most(), 0.0)};
    if (divisor.least() < 0)
      bounds = {std::min(bounds.least, -bounds.most), std::max(bounds.most, -bounds.least)};
    return apply(Kind::Quotient, {dividend, divisor}, bounds);
  }

  static Expr substitute(const Atom& atom,
                         const std::function<Expr(uint64_t, const Expr&)>& replace) {
    if (atom.kind == Kind::Symbol) return replace(atom.id, from_atom(atom));
    Expr result = atom.arguments[0].substitute(replace);
    for (size_t i = 1; i < atom.arguments.size(); ++i) {
      const Expr next = atom.arguments[i].substitute(replace);
      if (atom.kind == Kind::Quotient) result = floor_div(result, next);
      if (atom.kind == Kind::Min) result = min(result, next);
      if (atom.kind == Kind::Max) result = max(result, next);
      if (atom.kind == Kind::Broadcast) result = broadcast(result, next);
    }
    return result;
  }

  static bool is_at_most(const Expr& a, const Expr& b) {
    const auto plainly = [](const Expr& low, const Expr& high) {
      return low.most() <= high.least() || (high - low).least() >= 0;
    };
    return plainly(a, b) ||
           std::ranges::any_of(operands(a, Kind::Min),
                               [&](const Expr& low) { return plainly(low, b); }) ||
           std::ranges::any_of(operands(b, Kind::Max),
                               [&](const Expr& high) { return plainly(a, high); });
  }

  // A slice of a table, min(n, 512), broadcasts with n only where it is n.
  static bool is_capped(const Expr& capped, const Expr& length) {
    const Exprs parts = operands(capped, Kind::Min);
    return parts.size() == 2 && std::ranges::count(parts, length) == 1 &&
           std::ranges::any_of(parts,
                               [](const Expr& cap) { return cap.constant().value_or(0) > 1; });
  }

  static std::string bracketed(const Expr& expr) {
    const std::string text = expr.text();
    return text.find_first_of(" */") == std::string::npos ? text : "(" + text + ")";
  }

  // Two axes called batch are two symbols, but no reader wants "(16*batch)//(8*batch)" for 2.
  static std::optional<int64_t> as_it_reads(const Expr& expr) {
    const auto by_name = [](uint64_t /*id*/, const Expr& symbol) {
      const std::string name = symbol.text();
      return Expr::symbol(std::hash<std::string>()(name), name, symbol.least(), symbol.most());
    };
    return expr.needs_a_run() ? std::nullopt : expr.substitute(by_name).constant();
  }

  static std::string text_of(const Atom& atom, bool stands_alone) {
    if (atom.kind == Kind::Symbol) {
      const bool is_formula = atom.name.find_first_of(" /") != std::string::npos;
      return is_formula && !stands_alone ? "(" + atom.name + ")" : atom.name;
    }
    if (atom.kind == Kind::Quotient) {
      if (const std::optional<int64_t> number = as_it_reads(from_atom(atom)))
        return std::to_string(*number);
      const std::string text = bracketed(atom.arguments[0]) + "//" + bracketed(atom.arguments[1]);
      return stands_alone ? text : "(" + text + ")";
    }
    std::vector<std::string> texts;
    for (const Expr& argument : atom.arguments) texts.push_back(argument.text());
    std::ranges::sort(texts, std::greater());
    texts.erase(std::ranges::unique(texts).begin(), texts.end());
    return texts.size() == 1 ? texts[0]
                             : fmt::format("{}({})", atom.kind == Kind::Min ? "min" : "max",
                                           fmt::join(texts, ", "));
  }
};

Expr Expr::unknown() {
  Expr expr;
  expr.is_known_ = false;
  return expr;
}

Expr Expr::symbol(uint64_t id, std::string name, double least, double most) {
  return Algebra::from_atom(
      {Atom::Kind::Symbol, {}, {least, most}, std::move(name), mix_hash(1, id), id});
}

double Expr::least() const {
  return is_known_ ? static_cast<double>(constant_) + (sum_ ? sum_->bounds.least : 0) : -INFINITY;
}
double Expr::most() const {
  return is_known_ ? static_cast<double>(constant_) + (sum_ ? sum_->bounds.most : 0) : INFINITY;
}
uint64_t Expr::hash() const { return mix_hash(sum_ ? sum_->hash : 0, constant_); }

std::set<uint64_t> Expr::symbols() const {
  std::set<uint64_t> ids;
  for (const Term& term : Algebra::terms_of(*this)) {
    for (const auto& atom : term.atoms) {
      if (atom->kind == Atom::Kind::Symbol) ids.insert(atom->id);
      for (const Expr& argument : atom->arguments) ids.merge(argument.symbols());
    }
  }
  return ids;
}

Expr Expr::substitute(const std::function<Expr(uint64_t, const Expr&)>& replace) const {
  if (!sum_) return *this;
  Expr total = 0;
  for (const Term& term : Algebra::terms_of(*this)) {
    Expr value = term.factor;
    for (const auto& atom : term.atoms) value = value * Algebra::substitute(*atom, replace);
    total = total + value;
  }
  return total;
}

Expr Expr::with(uint64_t symbol, int64_t value) const {
  return substitute([&](uint64_t id, const Expr& itself) { return id == symbol ? value : itself; });
}

bool Expr::needs_a_run() const {
  if (!is_known_) return true;
  for (const Term& term : Algebra::terms_of(*this)) {
    for (const auto& atom : term.atoms) {
      if (atom->name == kDataDependent) return true;
      if (std::ranges::any_of(atom->arguments, &Expr::needs_a_run)) return true;
    }
  }
  return false;
}

std::string Expr::text() const {
  if (!is_known_) return "?";
  std::string text;
  for (const Term& term : Algebra::terms_of(*this)) {
    std::vector<std::string> factors;
    for (const auto& atom : term.atoms)
      factors.push_back(Algebra::text_of(*atom, term.factor == 1 && term.atoms.size() == 1));
    std::ranges::sort(factors);
    const std::string magnitude = std::to_string(term.factor).substr(term.factor < 0 ? 1 : 0);
    if (factors.empty() || magnitude != "1") factors.insert(factors.begin(), magnitude);
    if (!text.empty()) text += term.factor < 0 ? " - " : " + ";
    text +=
        fmt::format("{}{}", text.empty() && term.factor < 0 ? "-" : "", fmt::join(factors, "*"));
  }
  return text.empty() ? "0" : text;
}

bool operator==(const Expr& a, const Expr& b) {
  return a.is_known_ && b.is_known_ && a.constant_ == b.constant_ &&
         (a.sum_ ? a.sum_->hash : 0) == (b.sum_ ? b.sum_->hash : 0);
}

Expr operator+(const Expr& a, const Expr& b) {
  if (!a.is_known_ || !b.is_known_) return Expr::unknown();
  if (!a.sum_ || !b.sum_) {
    Expr result = a.sum_ ? a : b;
    return __builtin_add_overflow(a.constant_, b.constant_, &result.constant_) ? Expr::unknown()
                                                                               : result;
  }
  std::vector<Expr::Term> terms = Algebra::terms_of(a);
  std::ranges::move(Algebra::terms_of(b), std::back_inserter(terms));
  return Algebra::add_up(std::move(terms));
}

Expr operator*(const Expr& a, const Expr& b) {
  if (!a.is_known_ || !b.is_known_) return Expr::unknown();
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (int64_t value = 0; !a.sum_ && !b.sum_)
    return __builtin_mul_overflow(a.constant_, b.constant_, &value) ? Expr::unknown() : value;
  std::vector<Expr::Term> terms;
  for (const Expr::Term& left : Algebra::terms_of(a)) {
    for (const Expr::Term& right : Algebra::terms_of(b)) {
      Expr::Term& term = terms.emplace_back();
      if (__builtin_mul_overflow(left.factor, right.factor, &term.factor)) return Expr::unknown();
      std::ranges::merge(left.atoms, right.atoms, std::back_inserter(term.atoms), {},
                         Algebra::hash_of, Algebra::hash_of);
    }
  }
  return Algebra::add_up(std::move(terms));
}

Expr floor_div(const Expr& a, const Expr& b) {
  if (!a.is_known_ || !b.is_known_ || b == 0) return Expr::unknown();
  if (b.sum_) return Algebra::divide(a, b);
  return b.constant_ > 0 ? Algebra::divide_by_constant(a, b.constant_) : floor_div(a * -1, b * -1);
}

Expr min(const Expr& a, const Expr& b) {
  if (!a.is_known_ || !b.is_known_) return Expr::unknown();
  if (!a.sum_ && !b.sum_) return std::min(a.constant_, b.constant_);
  if (Algebra::is_at_most(a, b)) return a;
  if (Algebra::is_at_most(b, a)) return b;
  return Algebra::apply(Algebra::Kind::Min, {a, b},
                        {std::min(a.least(), b.least()), std::min(a.most(), b.most())});
}

Expr max(const Expr& a, const Expr& b) {
  if (!a.is_known_ || !b.is_known_) return Expr::unknown();
  if (!a.sum_ && !b.sum_) return std::max(a.constant_, b.constant_);
  if (Algebra::is_at_most(a, b)) return b;
  if (Algebra::is_at_most(b, a)) return a;
  return Algebra::apply(Algebra::Kind::Max, {a, b},
                        {std::max(a.least(), b.least()), std::max(a.most(), b.most())});
}

Expr broadcast(const Expr& a, const Expr& b) {
  if (a == 1 || a == b) return b;
  // Fixed lengths that do not fit come from default sizes that the model would reject.
  if (b != 1 && a.constant() && b.constant()) return max(a, b);
  if (b == 1 || a.constant()) return a;
  if (b.constant()) return b;
  if (!a.is_known_ || !b.is_known_) return Expr::unknown();
  Exprs all = Algebra::operands(a, Algebra::Kind::Broadcast);
  std::ranges::move(Algebra::operands(b, Algebra::Kind::Broadcast), std::back_inserter(all));
  Exprs kept;
  Bounds bounds{INFINITY, 0};
  for (const Expr& length : all) {
    if (std::ranges::count(kept, length) > 0 || std::ranges::any_of(all, [&](const Expr& other) {
          return Algebra::is_capped(length, other);
        }))
      continue;
    kept.push_back(length);
    bounds = {std::min(bounds.least, std::max(length.least(), 0.0)),
              std::max(bounds.most, length.most())};
  }
  return kept.size() == 1 ? kept[0] : Algebra::apply(Algebra::Kind::Broadcast, kept, bounds);
}

Expr product(const Exprs& factors) {
  return std::accumulate(factors.begin(), factors.end(), Expr(1), std::multiplies());
}

std::optional<std::vector<int64_t>> constants(const Exprs& exprs) {
  std::vector<int64_t> values;
  for (const Expr& expr : exprs) {
    const std::optional<int64_t> value = expr.constant();
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

uint64_t mix_hash(uint64_t seed, uint64_t value) {
  uint64_t bits = (seed * 0x9E3779B97F4A7C15U) + value + 0x632BE59BD9B4E019U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

}  // namespace ortdiag::graph
