// Thrust's function objects, and the placeholders that make one of an expression such as `2 * _1 + _2`.
#pragma once

#include <cuda/functional>
#include <thrust/tuple.h>

namespace thrust {

using ::cuda::maximum;
using ::cuda::minimum;
using ::cuda::std::bit_and;
using ::cuda::std::bit_or;
using ::cuda::std::bit_xor;
using ::cuda::std::divides;
using ::cuda::std::equal_to;
using ::cuda::std::greater;
using ::cuda::std::greater_equal;
using ::cuda::std::less;
using ::cuda::std::less_equal;
using ::cuda::std::logical_and;
using ::cuda::std::logical_not;
using ::cuda::std::logical_or;
using ::cuda::std::minus;
using ::cuda::std::modulus;
using ::cuda::std::multiplies;
using ::cuda::std::negate;
using ::cuda::std::not_equal_to;
using ::cuda::std::plus;

// Thrust 3 dropped these three, but many programs have them.
template <class Argument, class Result> struct unary_function {
    using argument_type = Argument;
    using result_type = Result;
};
template <class First, class Second, class Result> struct binary_function {
    using first_argument_type = First;
    using second_argument_type = Second;
    using result_type = Result;
};
template <class T = void> struct identity {
    THRUST_HD T operator()(const T& value) const { return value; }
};
template <> struct identity<void> {
    template <class T> THRUST_HD T operator()(const T& value) const { return value; }
};

template <class T = void> struct square {
    THRUST_HD T operator()(const T& value) const { return value * value; }
};
template <> struct square<void> {
    template <class T> THRUST_HD auto operator()(const T& value) const { return value * value; }
};

template <class A = void, class B = void> struct project1st {
    THRUST_HD A operator()(const A& a, const B&) const { return a; }
};
template <> struct project1st<void, void> {
    template <class A, class B> THRUST_HD A operator()(const A& a, const B&) const { return a; }
};
template <class A = void, class B = void> struct project2nd {
    THRUST_HD B operator()(const A&, const B& b) const { return b; }
};
template <> struct project2nd<void, void> {
    template <class A, class B> THRUST_HD B operator()(const A&, const B& b) const { return b; }
};

template <class Predicate> struct not_fun_t {
    Predicate predicate;
    template <class... A> THRUST_HD bool operator()(A&&... arguments) const
    {
        return !detail::callable(predicate)(static_cast<A&&>(arguments)...);
    }
};
template <class Predicate> THRUST_HD not_fun_t<Predicate> not_fn(Predicate predicate) { return {predicate}; }
template <class Predicate> THRUST_HD not_fun_t<Predicate> not1(Predicate predicate) { return {predicate}; }
template <class Predicate> THRUST_HD not_fun_t<Predicate> not2(Predicate predicate) { return {predicate}; }

// Calls a function with the elements of a tuple as its arguments.
template <class Function> class zip_function {
public:
    zip_function() = default;
    THRUST_HD zip_function(Function function) : function_(function) {}
    template <class Tuple> THRUST_HD decltype(auto) operator()(Tuple&& all) const
    {
        return call(all, std::make_index_sequence<tuple_size<detail::Plain<Tuple>>::value>());
    }
    THRUST_HD Function& underlying_function() const { return detail::callable(function_); }

private:
    template <class Tuple, size_t... i> THRUST_HD decltype(auto) call(Tuple& all, std::index_sequence<i...>) const
    {
        return detail::callable(function_)(thrust::get<i>(all)...);
    }
    Function function_;
};
template <class Function> THRUST_HD zip_function<Function> make_zip_function(Function function) { return function; }

// An expression is a tree of nodes, each of which is evaluated with all the arguments of the call.
namespace detail {
namespace expressions {

template <size_t i> struct Argument {
    template <class First, class... Rest> THRUST_HD auto& evaluate(First& first, Rest&... rest) const
    {
        if constexpr (i == 0) return first;
        else return Argument<i - 1>().evaluate(rest...);
    }
};

template <class T> struct Literal {
    T value;
    template <class... A> THRUST_HD T evaluate(A&...) const { return value; }
};

template <class Node> struct Expression;
template <class T> constexpr bool is_expression = false;
template <class Node> constexpr bool is_expression<Expression<Node>> = true;

template <class T> THRUST_HD Literal<T> node_of(T value) { return {value}; }
template <class Node> THRUST_HD Node node_of(Expression<Node> expression) { return expression.node; }

#define THRUST_BINARY_NODE(Name, symbol)                                            \
    template <class Left, class Right> struct Name {                                \
        Left left;                                                                  \
        Right right;                                                                \
        template <class... A> THRUST_HD auto evaluate(A&... arguments) const        \
        {                                                                           \
            return left.evaluate(arguments...) symbol right.evaluate(arguments...); \
        }                                                                           \
    };
#define THRUST_BINARY(Name, symbol)                                                \
    THRUST_BINARY_NODE(Name, symbol)                                               \
    template <class L, class R, Require<is_expression<L> || is_expression<R>> = 0> \
    THRUST_HD auto operator symbol(L left, R right)                                \
    {                                                                              \
        using Node = Name<decltype(node_of(left)), decltype(node_of(right))>;      \
        return Expression<Node>{{node_of(left), node_of(right)}};                  \
    }
#define THRUST_UNARY(Name, symbol)                                                                                             \
    template <class Operand> struct Name {                                                                                     \
        Operand operand;                                                                                                       \
        template <class... A> THRUST_HD auto evaluate(A&... arguments) const { return symbol operand.evaluate(arguments...); } \
    };                                                                                                                         \
    template <class Node>                                                                                                      \
    THRUST_HD Expression<Name<Node>> operator symbol(Expression<Node> operand) { return {{operand.node}}; }

THRUST_BINARY_NODE(Assign, =)

template <class Node> struct Expression {
    Node node;
    template <class... A> THRUST_HD auto operator()(A&&... arguments) const { return node.evaluate(arguments...); }
    template <class R> THRUST_HD auto operator=(R right) const
    {
        return Expression<Assign<Node, decltype(node_of(right))>>{{node, node_of(right)}};
    }
};

THRUST_BINARY(Add, +) THRUST_BINARY(Subtract, -) THRUST_BINARY(Multiply, *) THRUST_BINARY(Divide, /) THRUST_BINARY(Remainder, %)
THRUST_BINARY(BitAnd, &) THRUST_BINARY(BitOr, |) THRUST_BINARY(BitXor, ^)
THRUST_BINARY(ShiftLeft, <<) THRUST_BINARY(ShiftRight, >>) THRUST_BINARY(Both, &&) THRUST_BINARY(Either, ||)
THRUST_BINARY(Equal, ==) THRUST_BINARY(Unequal, !=)
THRUST_BINARY(Below, <) THRUST_BINARY(Above, >) THRUST_BINARY(AtMost, <=) THRUST_BINARY(AtLeast, >=)
THRUST_BINARY(AddTo, +=) THRUST_BINARY(SubtractFrom, -=) THRUST_BINARY(MultiplyBy, *=) THRUST_BINARY(DivideBy, /=)
THRUST_UNARY(Positive, +) THRUST_UNARY(Negative, -) THRUST_UNARY(Not, !) THRUST_UNARY(Complement, ~)
#undef THRUST_UNARY
#undef THRUST_BINARY
#undef THRUST_BINARY_NODE

template <size_t i> using Placeholder = Expression<Argument<i>>;

}  // namespace expressions
}  // namespace detail

namespace placeholders {
constexpr detail::expressions::Placeholder<0> _1 = {};
constexpr detail::expressions::Placeholder<1> _2 = {};
constexpr detail::expressions::Placeholder<2> _3 = {};
constexpr detail::expressions::Placeholder<3> _4 = {};
constexpr detail::expressions::Placeholder<4> _5 = {};
}  // namespace placeholders

}  // namespace thrust
