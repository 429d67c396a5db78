//! A Rhai engine that gives the same results on every machine, and cannot run or grow without bound.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rhai::{Array, Dynamic, Engine, EvalAltResult, Module, OptimizationLevel, Scope};

use crate::base::array::Number;
use crate::base::error::{Error, nearest, suggest};
use crate::case::params::{Param, Params};
use rhai::Position;

/// The longest array that one call may make. An element takes 16 bytes.
pub(super) const MOST_ELEMENTS: usize = 1 << 25;
const MOST_MEMORY_BYTES: usize = 2 << 30;

/// What the engine and the verbs both keep count of.
#[derive(Default)]
pub(super) struct Meter {
    pub elements_read: Cell<u64>,
    /// Whether the script was stopped at a limit.
    pub ran_out: Cell<bool>,
}

pub(super) struct Interpreter {
    pub engine: Engine,
    /// Holds the constants too, so that a misspelt one is found before the script runs.
    pub scope: Scope<'static>,
}

impl Interpreter {
    pub fn new(constants: impl IntoIterator<Item = (String, Dynamic)>) -> Self {
        let mut engine = Engine::new();
        engine.set_optimization_level(OptimizationLevel::None).set_strict_variables(true);
        engine.set_fail_on_invalid_map_property(true).set_max_call_levels(32).set_max_expr_depths(64, 64);
        engine.disable_symbol("eval");
        let barred = || fail::<()>("a case's script cannot sleep or make blobs");
        engine.register_fn("sleep", move |_: i64| barred()).register_fn("sleep", move |_: f64| barred());
        engine.register_fn("blob", barred).register_fn("blob", move |_: i64| barred());
        engine.register_fn("blob", move |_: i64, _: i64| barred());
        portable_maths(&mut engine);
        // Rhai's own size limits walk an array at each push, which makes filling one quadratic.
        engine.register_fn("pad", |array: &mut Array, length: i64, item: Dynamic| -> Fallible<()> {
            if length > MOST_ELEMENTS as i64 || item.is_array() || item.is_map() {
                return fail(format!("`pad` makes at most {MOST_ELEMENTS} elements, and only plain values"));
            }
            array.resize(array.len().max(length.max(0) as usize), item);
            Ok(())
        });
        engine.register_fn("pad", |_: &mut rhai::ImmutableString, _: i64, _: Dynamic| {
            fail::<()>("text cannot be padded")
        });
        engine.register_fn("ceil_div", |count: i64, divisor: i64| {
            match (u64::try_from(count), u64::try_from(divisor)) {
                (Ok(count), Ok(divisor @ 1..)) => Ok(count.div_ceil(divisor) as i64),
                _ => fail(format!("cannot divide {count} into parts of {divisor}")),
            }
        });
        let (mut scope, mut globals) = (Scope::new(), Module::new());
        for (name, value) in constants {
            scope.push_constant_dynamic(&name, value.clone());
            // A script's functions see the engine's modules, but not its scope.
            globals.set_var(name, value);
        }
        engine.register_global_module(globals.into());
        Self { engine, scope }
    }

    /// Stops the script after `most` operations, counting the elements read. With `watch`, also when it
    /// takes longer than that or too much memory.
    pub fn bound(&mut self, most: u64, meter: Rc<Meter>, watch: Option<Duration>) {
        let (start, memory_at_start) = (Instant::now(), resident_bytes());
        let next_look = Cell::new(Duration::ZERO);
        self.engine.on_progress(move |operations| {
            let stop = |why: String| Some(Dynamic::from(Error::bad_input(why)));
            if operations + meter.elements_read.get() > most {
                meter.ran_out.set(true);
                return stop(never_ends("operations", most));
            }
            let (time_limit, elapsed) = (watch?, start.elapsed());
            if elapsed < next_look.get() {
                return None;
            }
            next_look.set(elapsed + Duration::from_millis(20));
            if resident_bytes().saturating_sub(memory_at_start) > MOST_MEMORY_BYTES {
                return stop(format!("the script takes more than {} GiB of memory", MOST_MEMORY_BYTES >> 30));
            }
            if elapsed > time_limit { stop(never_ends("seconds", time_limit.as_secs())) } else { None }
        });
    }

    /// An error of Rhai's in our words, with the nearest name for an unknown one.
    pub fn explain(&self, error: &EvalAltResult, script: &str) -> Error {
        use EvalAltResult::*;
        let message = match error.unwrap_inner() {
            ErrorRuntime(value, _) | ErrorTerminated(value, _) => match value.clone().try_cast::<Error>() {
                Some(ours) => return ours,
                None => format!("the script threw: {value}"),
            },
            ErrorVariableNotFound(name, _)
            | ErrorParsing(rhai::ParseErrorType::VariableUndefined(name), _) => {
                let words: Vec<&str> = script.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
                let locals = words
                    .windows(2)
                    .filter(|pair| ["let", "const", "for"].contains(&pair[0]))
                    .map(|pair| pair[1]);
                let known =
                    self.scope.iter_raw().map(|(name, ..)| name).chain(locals).filter(|known| known != name);
                format!("there is no parameter, buffer or variable `{name}`{}", suggest(name, known))
            }
            ErrorFunctionNotFound(call, _) => no_such_function(call),
            ErrorParsing(problem, _) => problem.to_string(),
            other => {
                let text = other.to_string();
                text.rsplit_once(" (line ").map_or(text.clone(), |(message, _)| message.to_owned())
            }
        };
        Error::bad_input(message)
    }
}

fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
    kibibytes.unwrap_or(0usize) << 10
}

/// Puts libm's functions in place of the system's, whose last bits vary.
fn portable_maths(engine: &mut Engine) {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function); 17] = [
        ("sin", libm::sin),
        ("cos", libm::cos),
        ("tan", libm::tan),
        ("asin", libm::asin),
        ("acos", libm::acos),
        ("atan", libm::atan),
        ("sinh", libm::sinh),
        ("cosh", libm::cosh),
        ("tanh", libm::tanh),
        ("asinh", libm::asinh),
        ("acosh", libm::acosh),
        ("atanh", libm::atanh),
        ("exp", libm::exp),
        ("ln", libm::log),
        ("log10", libm::log10),
        ("erf", libm::erf),
        ("sqrt", libm::sqrt),
    ];
    for (name, function) in functions {
        engine.register_fn(name, function).register_fn(name, move |whole: i64| function(whole as f64));
    }
    let ambiguous = || fail::<f64>("`log` is base 10 in Rhai and base e in C; write `ln` or `log10`");
    engine.register_fn("log", move |_: f64| ambiguous());
    engine.register_fn("log", |value: f64, base: f64| libm::log(value) / libm::log(base));
    engine
        .register_fn("atan", libm::atan2)
        .register_fn("atan2", libm::atan2)
        .register_fn("hypot", libm::hypot);
    // Built-in operators would otherwise take precedence over these.
    engine.set_fast_operators(false);
    for power in ["**", "pow"] {
        engine.register_fn(power, libm::pow);
        engine.register_fn(power, |base: f64, exponent: i64| libm::pow(base, exponent as f64));
        engine.register_fn(power, |base: i64, exponent: f64| libm::pow(base as f64, exponent));
    }
    engine.register_fn("**=", |base: &mut f64, exponent: f64| *base = libm::pow(*base, exponent));
    engine.register_fn("**=", |base: &mut f64, exponent: i64| *base = libm::pow(*base, exponent as f64));
    engine.register_fn("f32", |wide: f64| f64::from(wide as f32)).register_fn("u64", |bits: i64| bits as u64);
}

pub(super) fn constants(params: &Params) -> impl Iterator<Item = (String, Dynamic)> {
    params.iter().map(|(name, value)| (name.clone(), dynamic(value)))
}

fn dynamic(value: &Param) -> Dynamic {
    match value {
        Param::Integer(whole) => (*whole).into(),
        Param::Float(wide) => (*wide).into(),
        Param::Bool(truth) => (*truth).into(),
        Param::Text(text) => text.into(),
    }
}

/// Evaluates the expressions that a case has in place of numbers, such as `"nx + 2"`.
pub(super) struct Formulas(Interpreter);

impl Formulas {
    pub fn new(params: &Params) -> Self {
        let mut interpreter = Interpreter::new(constants(params));
        interpreter.bound(100_000, Rc::default(), None);
        Self(interpreter)
    }

    pub fn number(&self, value: &Param) -> Result<Number, Error> {
        let result = match value {
            Param::Text(formula) => {
                self.0.engine.eval_expression_with_scope(&mut self.0.scope.clone(), formula)
            }
            plain => Ok(dynamic(plain)),
        };
        let value = result.map_err(|error| self.0.explain(&error, ""))?;
        number(&value).ok_or_else(|| Error::bad_input(format!("expected a number, not `{value}`")))
    }
}

/// Refuses a name that a script could not use.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    check_identifier(name)?;
    let is_free = Engine::new_raw().compile(format!("let {name} = 0; {name}")).is_ok();
    if is_free {
        Ok(())
    } else {
        Err(format!("`{name}` is a reserved word in scripts; choose another name, such as `{name}_`"))
    }
}

pub(super) fn check_identifier(name: &str) -> Result<(), String> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(());
    }
    Err(format!("`{name}` is not a name: use letters, digits and underscores, and do not start with a digit"))
}

pub(super) fn never_ends(what: &str, most: u64) -> String {
    format!(
        "the script passed its limit of {most} {what}, so it may never end; if it does, raise `{what}` under [limits]"
    )
}

/// The message for a call that fits no function. Rhai words `call` as `name (types)`.
pub(super) fn no_such_function(call: &str) -> String {
    let name = call.split(' ').next().unwrap_or(call);
    let names = USAGE.map(|usage| usage.split('(').next().unwrap_or(usage));
    let call = call.replace("&str | ImmutableString | String", "string");
    match nearest(name, &names).and_then(|near| names.iter().position(|known| *known == near)) {
        Some(at) if names[at] == name => format!("there is no {call}; write {}", USAGE[at]),
        Some(at) => format!("there is no function `{name}`; did you mean `{}`?", names[at]),
        None => format!("there is no function {call}"),
    }
}

const USAGE: [&str; 15] = [
    "launch(kernel, grid, block, [arguments]), with shared bytes as an optional fifth argument",
    "observe(buffer) or observe(buffer, name)",
    "swap(buffer, buffer)",
    "write(buffer, values)",
    "fill(buffer, value) or fill(buffer, value, count)",
    "copy(to, from) or copy(to, from, count)",
    "read(buffer) or read(buffer, count)",
    "offset(buffer, elements)",
    "len(buffer)",
    "local(bytes)",
    "texture(buffer) or texture(buffer, #{ options })",
    "linear_texture(buffer) or linear_texture(buffer, #{ options })",
    "surface(buffer) or surface(buffer, #{ options })",
    "points(count)",
    "ceil_div(count, divisor)",
];

pub(super) type Fallible<T> = Result<T, Box<EvalAltResult>>;

impl From<Error> for Box<EvalAltResult> {
    /// Rhai fills in the position of the call. A script cannot catch it and carry on.
    fn from(error: Error) -> Self {
        EvalAltResult::ErrorTerminated(Dynamic::from(error), Position::NONE).into()
    }
}

pub(super) fn fail<T>(message: impl Into<String>) -> Fallible<T> {
    Err(Error::bad_input(message).into())
}

pub(super) fn number(value: &Dynamic) -> Option<Number> {
    let unsigned = || value.read_lock::<u64>().map(|bits| Number::Integer((*bits).into()));
    (value.as_int().map(|whole| Number::Integer(whole.into())).ok())
        .or_else(|| value.as_float().map(Number::Float).ok())
        .or_else(|| value.as_bool().map(|truth| Number::Integer(truth.into())).ok())
        .or_else(unsigned)
}
