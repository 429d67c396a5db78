//! The exact integrals of the Genz integrands, which `pagani` and `mcubes` share.

use std::f64::consts::PI;

/// f1 to f6 over the unit cube of `d` dimensions.
pub fn exact(d: i32) -> [f64; 6] {
    let product = |factor: fn(f64) -> f64| (1..=d).map(|i| factor(i.into())).product::<f64>();
    let corner = |bits: u32| {
        let sum: i32 = (1..=d).filter(|i| bits >> (i - 1) & 1 == 1).sum();
        (-1f64).powi(bits.count_ones() as i32) / f64::from(1 + sum)
    };
    [
        (f64::from(d * (d + 1)) / 4.0).cos() * product(|i| 2.0 * (i / 2.0).sin() / i),
        (100.0 * 25f64.atan()).powi(d),
        (0..1 << d).map(corner).sum::<f64>() / product(|i| i * i),
        // erf(12.5) is 1 in f64.
        (PI.sqrt() / 25.0).powi(d),
        ((1.0 - (-5f64).exp()) / 5.0).powi(d),
        product(|i| ((i + 4.0) * (i + 3.0) / 10.0).exp_m1() / (i + 4.0)),
    ]
}

#[test]
fn the_formulas_give_the_tabulated_integrals() {
    let in_three = [
        -0.5311799472343,
        3587322.107242,
        1.084656084656e-2,
        3.563729917972e-4,
        7.839376423118e-3,
        38.14141437246,
    ];
    let in_five = [
        0.0202424221199,
        8.406540117914e10,
        2.602538279622e-5,
        1.791326036749e-6,
        3.093635889827e-4,
        191029.468757,
    ];
    for (computed, tabulated) in exact(3).into_iter().zip(in_three).chain(exact(5).into_iter().zip(in_five)) {
        assert!((computed / tabulated - 1.0).abs() < 1e-11, "{computed} is not {tabulated}");
    }
}
