//! Random kernels that have one right answer: they have no race, and no barrier or warp operation
//! that only some of its threads reach. Every value that is assigned goes into a thread's hash.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::expressions::*;

/// Kernels from this seed on have short expressions, and many more barriers, jumps and branches.
pub const FIRST_DENSE_SEED: u64 = 1_000_000;
/// Those from this seed on are not dense, and have the statements of [`super::constructs`].
pub const FIRST_CXX_SEED: u64 = 2_000_000;
/// Those from this seed on also count on the order of evaluation and on a warp in step, which `host` declines.
pub const FIRST_GPU_SEED: u64 = 3_000_000;

/// The threads that are sure to agree on a value, or to take a branch together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Block,
    Warp,
    Thread,
}

#[derive(Clone)]
pub struct Name {
    pub value: Expression,
    pub level: Level,
    is_assignable: bool,
}

#[derive(Clone, Copy)]
pub struct Context {
    pub level: Level,
    pub depth: usize,
    /// Whether `break` would leave a loop whose threads are just those that are here.
    pub may_break: bool,
    /// The finest level at which threads may leave the kernel; `None` in a helper.
    pub returns: Option<Level>,
}

pub struct Generator {
    random: ChaCha8Rng,
    pub seed: u64,
    text: String,
    indent: usize,
    serial: usize,
    pub names: Vec<Name>,
    /// Pure helpers, with their parameters' and result's types.
    pub functions: Vec<(String, Vec<Type>, Type)>,
    /// Helpers that take a pointer and a reference to this type.
    updaters: Vec<(String, Type)>,
    tile: Type,
}

/// The kernel `k{seed}`, with its helpers. It needs `common.cuh`.
pub fn kernel(seed: u64) -> String {
    let mut generator = Generator {
        random: ChaCha8Rng::seed_from_u64(seed),
        seed,
        text: String::new(),
        indent: 0,
        serial: 0,
        names: Vec::new(),
        functions: Vec::new(),
        updaters: Vec::new(),
        tile: INT,
    };
    generator.kernel();
    generator.text
}

impl Generator {
    pub fn below(&mut self, end: usize) -> usize {
        (self.random.next_u64() % end as u64) as usize
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn is_dense(&self) -> bool {
        (FIRST_DENSE_SEED..FIRST_CXX_SEED).contains(&self.seed)
    }

    /// With no vote or shuffle, branches and loops that a whole block takes stay as they are in the port.
    fn has_plain_barriers(&self) -> bool {
        self.is_dense() && self.seed.is_multiple_of(2)
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.indent -= usize::from(text.starts_with('}'));
        self.text.extend(["    ".repeat(self.indent).as_str(), text, "\n"]);
        self.indent += usize::from(text.ends_with('{'));
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.serial += 1;
        format!("{stem}{}", self.serial)
    }

    fn know(&mut self, text: &str, ty: Type, size: u32, level: Level) {
        self.names.push(Name {
            value: Expression::primary(text, ty).within(size),
            level,
            is_assignable: false,
        });
    }

    pub fn own(&mut self, text: &str, ty: Type) {
        self.names.push(Name {
            value: Expression::primary(text, ty),
            level: Level::Thread,
            is_assignable: true,
        });
    }

    pub fn places(&self, ty: Option<Type>) -> Vec<Expression> {
        let fits = |name: &&Name| name.is_assignable && ty.is_none_or(|ty| ty == name.value.ty);
        self.names.iter().filter(fits).map(|name| name.value.clone()).collect()
    }

    fn helper(&mut self) {
        let name = self.fresh(&format!("helper{}_", self.seed));
        let [a, b, result] = [(); 3].map(|()| self.pick(&TYPES));
        let context = Context { level: Level::Thread, depth: 1, may_break: false, returns: None };
        self.names.clear();
        if self.below(2) == 0 {
            self.line(format!("__device__ {} {name}({} a, const {}& b) {{", result.name, a.name, b.name));
            self.line("unsigned long long hash = 0;");
            self.own("a", a);
            self.know("b", b, 64, Level::Thread);
            self.statement(context);
            let [test, early, last] = [BOOL, result, result].map(|ty| self.value_for(ty, 2, Level::Thread));
            self.line(format!("if ({test}) return {early};"));
            self.line(format!("return {last};"));
            self.functions.push((name, vec![a, b], result));
        } else {
            self.line(format!(
                "template <class T> __device__ void {name}(T* p, T& r, unsigned long long& hash) {{"
            ));
            self.own("p[0]", a);
            self.own("(*p)", a);
            self.own("r", a);
            self.block(context);
            self.updaters.push((name, a));
        }
        self.line("}");
    }

    fn kernel(&mut self) {
        let seed = self.seed;
        let [a, b] = [(); 2].map(|()| self.pick(&TYPES));
        self.own("first", a);
        self.own("rest[1]", b);
        self.own("this->rest[0]", b);
        let [read, written] = [a, b].map(|ty| self.value_for(ty, 2, Level::Thread));
        self.line(format!("struct Record{seed} {{"));
        self.line(format!("{} first;", a.name));
        self.line(format!("{} rest[2];", b.name));
        self.line(format!("__device__ {} read() const {{ return {read}; }}", a.name));
        self.line(format!("__device__ void advance() {{ rest[0] = {written}; }}"));
        self.line("};");
        for _ in 0..self.below(3) {
            self.helper();
        }

        self.names.clear();
        self.tile = self.pick(&TYPES);
        self.line(format!(
            "__global__ void k{seed}(unsigned long long* out, const int* ints, float* reals, int n) {{"
        ));
        self.line(format!("__shared__ {} tile[64];", self.tile.name));
        self.line("const int t = blockIdx.x * blockDim.x + threadIdx.x, warp = t / 32;");
        self.line("unsigned long long hash = 1;");
        self.line("reals[t] = ints[t] % 1000 / 64.0f;");
        self.know("n", INT, 8, Level::Block);
        self.know("blockIdx.x", UNSIGNED, 32, Level::Block);
        self.know("warp", INT, 2, Level::Warp);
        self.know("t", INT, 7, Level::Thread);
        self.know("threadIdx.x", UNSIGNED, 32, Level::Thread);
        self.know("ints[127 - t]", INT, 31, Level::Thread);
        self.own("reals[t]", FLOAT);
        let [first, second, cell] =
            [a, b, self.tile].map(|ty| self.expression(1, Level::Thread).cast(ty).text);
        self.line(format!("Record{seed} record = {{{first}, {{{second}}}}};"));
        self.line(format!("tile[threadIdx.x] = {cell};"));
        if seed >= FIRST_GPU_SEED {
            self.line("__shared__ unsigned lanes[64];");
            self.line("lanes[threadIdx.x] = t;");
        }
        self.line("__syncthreads();");
        self.own("record.first", a);
        self.own("record.rest[0]", b);
        self.own("record.rest[t & 1]", b);
        self.own("tile[threadIdx.x]", self.tile);
        self.know("record.read()", a, 64, Level::Thread);
        let returns = Some(self.pick(&[Level::Block, Level::Warp, Level::Warp, Level::Thread]));
        for _ in 0..if self.is_dense() { 4 } else { 6 } {
            self.statement(Context { level: Level::Block, depth: 2, may_break: false, returns });
        }
        self.line("out[t] = hash;");
        self.line("}");
    }

    pub fn block(&mut self, context: Context) {
        let known = self.names.len();
        for _ in 0..1 + self.below(if self.is_dense() { 3 } else { 2 }) {
            self.statement(context);
        }
        self.names.truncate(known);
    }

    /// A condition on which the threads of `level` agree, and the others mostly do not.
    pub fn condition(&mut self, level: Level, context: Context) -> String {
        let varied = match level {
            Level::Block => "blockIdx.x",
            Level::Warp => "warp",
            Level::Thread => "t",
        };
        match self.below(4) {
            _ if context.returns.is_none() => self.expression(2, level).text,
            0 => self.expression(2, level).text,
            1 if level == Level::Warp => format!(
                "__any_sync(FULL_MASK, t % 50 == {})",
                self.integer(1, Level::Thread).masked(63).cast(INT).text
            ),
            _ => format!(
                "({varied} + ({})) % {} == 0",
                self.integer(1, level).masked(3).text,
                2 + self.below(2)
            ),
        }
    }

    fn statement(&mut self, context: Context) {
        if self.seed >= FIRST_CXX_SEED && self.below(5) < 2 {
            return self.construct(context);
        }
        let second = if self.is_dense() { Level::Block } else { Level::Warp };
        let third = if self.has_plain_barriers() { Level::Block } else { Level::Warp };
        let level = self.pick(&[Level::Block, second, third, Level::Thread]).max(context.level);
        let inner = Context {
            level,
            depth: context.depth.saturating_sub(1),
            may_break: context.may_break && level == context.level,
            ..context
        };
        // A shuffle may not read from a lane that has left.
        let has_whole_warps = context.level <= Level::Warp && context.returns < Some(Level::Thread);
        let kind = if self.has_plain_barriers() {
            self.pick(&[0, 0, 0, 3, 3, 7, 7, 9, 9, 9, 19])
        } else if self.is_dense() {
            self.pick(&[0, 0, 0, 3, 3, 7, 7, 7, 9, 9, 9, 12, 13, 19, 20])
        } else {
            self.below(20)
        };
        match kind {
            0..3 if context.depth > 0 => {
                let test = self.condition(level, context);
                self.line(format!("if ({test}) {{"));
                self.block(inner);
                if self.below(2) == 0 {
                    self.line("} else {");
                    self.block(inner);
                }
                self.line("}");
            }
            3..6 if context.depth > 0 => self.repeat(Context { may_break: true, ..inner }),
            6 if context.depth > 0 => self.switch(level),
            7 | 8 if context.may_break => {
                let (test, jump) =
                    (self.condition(context.level, context), self.pick(&["break", "continue"]));
                self.line(format!("if ({test}) {jump};"));
            }
            7 if context.returns >= Some(level) => {
                let test = self.condition(level, context);
                self.line(format!("if ({test}) {{ out[t] = hash; return; }}"));
            }
            9 | 10 if context.level == Level::Block => self.barrier(),
            10..13 if has_whole_warps => self.shuffle(),
            13 if context.level <= Level::Warp => {
                let (vote, test) =
                    (self.pick(&["ballot", "any", "all"]), self.condition(Level::Thread, context));
                self.line(format!("note(hash, __{vote}_sync(FULL_MASK, !({test})));"));
            }
            14 | 15 => self.declare(),
            16 | 17 => self.update(context),
            20 if has_whole_warps => self.within_warp(),
            _ => self.assign(),
        }
    }

    fn repeat(&mut self, context: Context) {
        let (counter, known) = (self.fresh("i"), self.names.len());
        let count = self.integer(1, context.level).masked(3).cast(INT).text;
        let end = match self.below(4) {
            0 => {
                self.line(format!("int {counter} = {count};"));
                self.line(format!("while ({counter}-- > 0) {{"));
                "}".into()
            }
            1 => {
                self.line(format!("int {counter} = {count};"));
                self.line("do {");
                format!("}} while (--{counter} > 0);")
            }
            _ => {
                self.line(format!("for (int {counter} = 0; {counter} <= {count}; ++{counter}) {{"));
                "}".into()
            }
        };
        self.know(&counter, INT, 3, context.level);
        self.block(context);
        self.line(end);
        self.names.truncate(known);
    }

    fn switch(&mut self, level: Level) {
        let subject = self.integer(1, level).masked(3).text;
        self.line(format!("switch ({subject}) {{"));
        for label in ["case 0:", "case Green:", "default:"] {
            self.line(label);
            self.assign();
            if self.below(2) == 0 {
                self.line("break;");
            }
        }
        self.line("}");
    }

    fn barrier(&mut self) {
        let (name, value) = (self.fresh("seen"), self.value_for(self.tile, 2, Level::Thread));
        let (ty, step) = (self.tile.name, self.below(64));
        match self.below(4) {
            0 if !self.has_plain_barriers() => {
                let (kind, test) =
                    (self.pick(&["count", "and", "or"]), self.value_for(BOOL, 2, Level::Thread));
                return self.line(format!("note(hash, __syncthreads_{kind}(!({test})));"));
            }
            1 if !self.has_plain_barriers() => {
                self.line(format!("{ty} {name} = mirrored<{ty}>(tile, {value});"))
            }
            2 => self.line(format!("{ty} {name}; EXCHANGE(tile, {name}, {value}, t * {step} % 64);")),
            _ => {
                self.line("__syncthreads();");
                self.line(format!("{ty} {name} = tile[(t + {step}) % 64];"));
                self.line("__syncthreads();");
            }
        }
        self.line(format!("note(hash, {name});"));
        self.own(&name, self.tile);
    }

    /// Reads another lane's cell of shared memory.
    fn within_warp(&mut self) {
        let (name, distance) = (self.fresh("near"), self.below(32));
        self.line("__syncwarp();");
        self.line(format!("{} {name} = tile[threadIdx.x ^ {distance}];", self.tile.name));
        self.line("__syncwarp();");
        self.line(format!("note(hash, {name});"));
        self.own(&name, self.tile);
    }

    fn shuffle(&mut self) {
        let ty = self.pick(&[INT, UNSIGNED, LONG, UNSIGNED_LONG, FLOAT, DOUBLE]);
        let (name, value) = (self.fresh("got"), self.expression(2, Level::Thread).cast(ty).text);
        let (kind, width) = (self.pick(&["", "_up", "_down", "_xor"]), self.pick(&["", "", ", 16", ", 4"]));
        let lane = self.integer(1, Level::Thread).masked(31).text;
        let call = match self.below(5) {
            0 => format!("warp_greatest({value})"),
            _ => format!("__shfl{kind}_sync(FULL_MASK, {value}, {lane}{width})"),
        };
        self.line(format!("auto {name} = {call};"));
        self.line(format!("note(hash, {name});"));
        self.own(&name, ty);
    }

    fn declare(&mut self) {
        let (name, place) = (self.fresh("v"), self.pick(&self.places(None)));
        let ty = self.pick(&TYPES);
        match self.below(6) {
            0 => {
                self.line(format!("{}& {name} = {};", place.ty.name, place.text));
                self.own(&name, place.ty);
            }
            1 => {
                self.line(format!("auto* {name} = &{};", place.text));
                self.own(&format!("(*{name})"), place.ty);
            }
            2 => {
                let (ty, lanes) = (self.pick(&[INT, FLOAT, DOUBLE]), 2 + self.below(3));
                let values: Vec<_> = (0..lanes).map(|_| self.value_for(ty, 1, Level::Thread)).collect();
                self.line(format!("{0}{lanes} {name} = make_{0}{lanes}({1});", ty.name, values.join(", ")));
                for lane in &["x", "y", "z", "w"][..lanes] {
                    self.line(format!("note(hash, {name}.{lane});"));
                    self.own(&format!("{name}.{lane}"), ty);
                }
            }
            _ => {
                let value = self.value_for(ty, 3, Level::Thread);
                self.line(format!("{} {name} = {value};", ty.name));
                self.line(format!("note(hash, {name});"));
                self.own(&name, ty);
            }
        }
    }

    /// Changes a place through a pointer, a reference or a method.
    fn update(&mut self, context: Context) {
        let usable: Vec<_> =
            self.updaters.iter().filter(|(_, ty)| !self.places(Some(*ty)).is_empty()).cloned().collect();
        let (name, ty) = if usable.is_empty() {
            (None, self.pick(&self.places(None)).ty)
        } else {
            let (name, ty) = self.pick(&usable);
            (Some(name), ty)
        };
        let [a, b] = [(); 2].map(|()| self.pick(&self.places(Some(ty))).text);
        match name {
            Some(name) => self.line(format!("{name}(&{a}, {b}, hash);")),
            None if context.returns.is_some() && self.below(2) == 0 => self.line("record.advance();"),
            None => self.line(format!("trade({a}, {b});")),
        }
        self.line(format!("note(hash, {a});"));
    }

    fn assign(&mut self) {
        let place = self.pick(&self.places(None));
        let (ty, text) = (place.ty, &place.text);
        let value = self.expression(3, Level::Thread);
        let operator = self.pick(&["+", "-", "*", "^", "|"]);
        let is_defined = if ty.is_real {
            "+-*".contains(operator)
        } else {
            !value.ty.is_real && !place.may_overflow(operator, &value)
        };
        let wraps = ty != BOOL && (ty.is_real || !ty.is_signed || ty.bits < 32);
        let statement = match self.below(8) {
            0 if wraps => format!("{text}{};", self.pick(&["++", "--"])),
            1 => format!("{text} *= {};", self.pick(&["0.5f", "0.3"])),
            2 if !ty.is_real => format!("{text} >>= {};", self.integer(1, Level::Thread).masked(31).text),
            3..6 if is_defined => format!("{text} {operator}= {};", value.text),
            _ => format!("{text} = {};", value.fit_for(ty).text),
        };
        self.line(statement);
        self.line(format!("note(hash, {text});"));
    }
}
