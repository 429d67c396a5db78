//! Gives a program's device lambdas the names that `portproof cc` gave them, so that a case can launch them.

use crate::source::frontend::{FrontendError, host};
use crate::source::sources::Sources;

const EXTENDED_LAMBDAS: &str = "__CUDACC_EXTENDED_LAMBDA__";
const SIDES: &str = "#ifdef __CUDA_ARCH__\n#undef CLOSURE_ON_DEVICE\n#undef CLOSURE_ON_HOST\n\
    #define CLOSURE_ON_DEVICE(...) __VA_ARGS__\n#define CLOSURE_ON_HOST(...)\n#endif\n";

/// Whether one of an instance's template arguments is such a lambda.
pub(super) fn are_in(instance: &str) -> bool {
    let mut rests = instance.split("lambda_").skip(1);
    rests.any(|rest| rest.bytes().take_while(u8::is_ascii_hexdigit).count() == host::LAMBDA_DIGITS)
}

/// The sources with a struct in the place of each lambda, and what those need at the top.
pub(super) fn as_structs(sources: &Sources) -> Result<Sources, FrontendError> {
    // The migrator declares the usual names itself, and a GPU's compiler does not.
    let renamed = |text: &str| text.replace("portproof_", "closure_").replace("PORTPROOF_ON_", "CLOSURE_ON_");
    let mut with_lambdas = sources.clone();
    with_lambdas.predefined.push((EXTENDED_LAMBDAS.into(), "1".into()));
    let mut named = sources.clone();
    for (path, text) in host::with_named_lambdas(&with_lambdas)?.replaced {
        named.replaced.insert(path, renamed(&text));
    }
    let declarations = renamed(include_str!("../../../runtime/include/portproof/captures.h"));
    let declarations = declarations.replace("#pragma once\n", "");
    for text in named.replaced.values_mut() {
        text.insert_str(0, &format!("#ifndef CLOSURES\n#define CLOSURES\n{declarations}{SIDES}#endif\n"));
    }
    Ok(named)
}
