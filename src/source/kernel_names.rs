//! How cases name kernels: `ns::step`, the instance `sum<float, 256>`, or the overload `scale(float*, int)`.

use super::frontend::plain_name;

/// `k` in `k<float>` or `k(float*)`.
pub(crate) fn base(name: &str) -> &str {
    name.split(['<', '(']).next().unwrap_or_default().trim()
}

/// The name before an overload's parameters, and those with their brackets.
pub(crate) fn split_overload(name: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    for (at, character) in name.char_indices().rev() {
        depth += i32::from(character == ')') - i32::from(character == '(');
        if depth == 0 {
            return (character == '(').then(|| name.split_at(at));
        }
    }
    None
}

/// `function_type` is spelt as by a compiler: `void (float *, int)`.
pub(crate) fn of_overload(name: &str, function_type: &str) -> String {
    let parameters = split_overload(function_type).map_or("()", |(_, parameters)| parameters);
    format!("{name}{}", parameters.replace("__restrict", "").replace(" *", "*"))
}

/// A constant expression in C++ for the address of a kernel or variable.
pub(crate) fn address(name: &str) -> String {
    match split_overload(name) {
        Some((function, parameters)) => format!("static_cast<void (*){parameters}>(&{function})"),
        None => format!("&{name}"),
    }
}

/// The same for all the usual spellings of one name, and for no other name.
pub(crate) fn key(name: &str) -> String {
    let plain = |text: &str| {
        plain_name(&text.replace('-', " minus ").replace('*', " pointer ").replace('&', " reference "))
    };
    let Some((function, parameters)) = split_overload(name) else { return plain(name) };
    let mut key = plain(function);
    // Compilers differ in where they put `const`.
    for parameter in parameters.split(',').map(plain) {
        let mut words = Vec::from_iter(parameter.split('_'));
        words.sort_unstable();
        key += &format!(",{}", words.join("_"));
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_stars_and_const_tell_kernels_apart() {
        let names = ["k<1>", "k<-1>", "k(float*, float)", "k(float*, float*)", "k(const float*, float*)"];
        assert_eq!(std::collections::BTreeSet::from(names.map(key)).len(), names.len());
    }

    #[test]
    fn brackets_in_template_arguments_make_no_overload() {
        assert_eq!(address("k<(Op)1>"), "&k<(Op)1>");
        assert_eq!(address("k(P<(Op)1>*, int)"), "static_cast<void (*)(P<(Op)1>*, int)>(&k)");
        assert_eq!(
            key(&of_overload("k", "void (const float *__restrict, int)")),
            key("k(float const*, int)")
        );
    }
}
