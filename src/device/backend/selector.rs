//! Picks devices by what the user calls them.

use std::fmt;
use std::str::FromStr;

use super::{Api, BackendError, Device};

/// `cuda`, `host` or `opencl`, with an optional `:NUMBER` or `:NAME`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Selector {
    pub api: Api,
    pub name: Option<String>,
}

impl Selector {
    pub fn any(api: Api) -> Self {
        Self { api, name: None }
    }

    /// The devices that it names: at least one.
    pub fn devices(&self) -> Result<Vec<Device>, BackendError> {
        let all = super::devices(self.api)?;
        let chosen = self.among(&all);
        if chosen.is_empty() {
            let present: Vec<String> = all.iter().map(|device| format!("{} ({device})", device.id)).collect();
            let present = if present.is_empty() { "none".into() } else { present.join(", ") };
            let mut message = format!("no device matches `{self}`; the devices are: {present}");
            if self.api == Api::Opencl {
                let unusable = super::unusable_platforms().into_iter();
                message.extend(unusable.map(|(name, cause)| format!("\n{name} cannot be used: {cause}")));
            }
            return Err(BackendError::Unavailable(message));
        }
        Ok(chosen)
    }

    pub fn first(&self) -> Result<Device, BackendError> {
        Ok(self.devices()?.swap_remove(0))
    }

    /// Platforms are tried before device names, or `intel` would also pick PoCL on an Intel CPU.
    fn among(&self, all: &[Device]) -> Vec<Device> {
        let Some(name) = self.name.as_deref().map(str::to_lowercase) else { return all.to_vec() };
        let having =
            |test: &dyn Fn(&Device) -> bool| all.iter().filter(|d| test(d)).cloned().collect::<Vec<_>>();
        if let Ok(ordinal) = name.parse::<usize>() {
            return having(&|device| device.ordinal() == ordinal);
        }
        let by_platform = having(&|device| device.platform.to_lowercase().contains(&name));
        if !by_platform.is_empty() {
            return by_platform;
        }
        having(&|device| device.name.to_lowercase().contains(&name) || device.kind.name() == name)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (api, name) =
            text.split_once(':').map_or((text, None), |(api, name)| (api, Some(name.to_owned())));
        let api = Api::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(api));
        Ok(Self { api: api.ok_or("expected cuda, host, opencl or opencl:NAME")?, name })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.api.name())?;
        self.name.iter().try_for_each(|name| write!(f, ":{name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::backend::fake;

    #[test]
    fn a_platform_outranks_a_device_name() {
        let device = |id: &str, platform: &str, name: &str| Device {
            id: id.into(),
            platform: platform.into(),
            name: name.into(),
            ..fake::device()
        };
        let all =
            [device("opencl:0", "PoCL", "pthread-Intel Xeon"), device("opencl:1", "Intel(R) OpenCL", "Xeon")];
        let ids = |text: &str| {
            text.parse::<Selector>().unwrap().among(&all).into_iter().map(|d| d.id).collect::<Vec<_>>()
        };
        assert_eq!(ids("opencl:intel"), ["opencl:1"]);
        assert_eq!(ids("opencl:XEON"), ["opencl:0", "opencl:1"]);
        assert_eq!(ids("opencl:0"), ["opencl:0"]);
        assert!(ids("opencl:amd").is_empty());
    }
}
