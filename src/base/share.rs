//! This process's share of a command that Slurm or `mpirun` has started many times, from the launcher's own variables.

use std::fmt;
use std::str::FromStr;

use crate::base::error::Error;
use crate::base::processes::Process;

/// A launcher's variables for a process's rank and the number of ranks.
/// Open MPI and Hydra (MPICH, Intel MPI) come first, as they may run inside a Slurm step. A batch script
/// has SLURM_PROCID and SLURM_NTASKS though it runs once, so only the count of a step shows `srun`.
const RANKS: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];
/// Those of Open MPI and Hydra for its rank on its own machine. `srun --mpi=pmi2` sets PMI_RANK, but neither of these.
const MPIRUN_LOCAL_RANKS: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Share {
    /// From 0.
    pub index: u32,
    pub count: u32,
    /// Its place among the ranks of its machine, if it is one of several ranks that run at once.
    pub local_rank: Option<u32>,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, count: 1, local_rank: None };

    pub fn from_launcher() -> Result<Self, Error> {
        Self::from_variables(&|name| std::env::var(name).ok())
            .map_err(|why| Error::bad_input(format!("{why}; `--part I/N` gives the share in its place")))
    }

    /// Each task of an array may be several ranks.
    fn from_variables(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let number = |name: &str| {
            let text = variable(name).filter(|text| !text.is_empty());
            text.map(|text| text.parse::<u32>().map_err(|_| format!("{name} is `{text}`, not a number")))
                .transpose()
        };
        let mut ranks = Self::WHOLE;
        for [rank, size] in RANKS {
            let (Some(index), Some(count)) = (number(rank)?, number(size)?) else { continue };
            if index >= count {
                return Err(format!("{rank} is {index}, but {size} is {count}"));
            }
            let of_mpirun = number(MPIRUN_LOCAL_RANKS[0])?.or(number(MPIRUN_LOCAL_RANKS[1])?);
            let is_alone = count == 1 || index == 0 && of_mpirun.is_none() && is_in_srun_shell(variable);
            if !is_alone {
                let local_rank = of_mpirun.or(number("SLURM_LOCALID")?).unwrap_or(index);
                ranks = Self { index, count, local_rank: Some(local_rank) };
            }
            break;
        }
        let of_array = |name: &str| number(&format!("SLURM_ARRAY_TASK_{name}"));
        let Some(id) = of_array("ID")? else { return Ok(ranks) };
        let tasks = of_array("COUNT")?.ok_or("SLURM_ARRAY_TASK_ID is set, but not SLURM_ARRAY_TASK_COUNT")?;
        let (first, last) = (of_array("MIN")?.unwrap_or(0), of_array("MAX")?);
        // For a list such as `--array=1,3,5`, Slurm gives the step as 1.
        let spacing = last.and_then(|last| last.checked_sub(first)?.checked_div(tasks.checked_sub(1)?));
        let step = spacing.or(of_array("STEP")?).unwrap_or(1).max(1);
        let place =
            |id: u32| id.checked_sub(first).filter(|past| past.is_multiple_of(step)).map(|past| past / step);
        let is_even = last.is_none_or(|last| place(last) == tasks.checked_sub(1));
        let task = place(id)
            .filter(|&task| is_even && task < tasks)
            .ok_or("the job array's indices are not evenly spaced")?;
        let count = tasks.checked_mul(ranks.count).ok_or("there are too many parts")?;
        Ok(Self { index: task * ranks.count + ranks.index, count, ..ranks })
    }

    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// Items are dealt out in turn.
    pub fn has(self, item: usize) -> bool {
        item % self.count as usize == self.index as usize
    }
}

/// Whether this runs in the shell of `srun -n 4 --pty bash`, which is rank 0 of 4 though no other rank runs
/// its commands. A step that is started from that shell inherits SLURM_PTY_PORT, but its tasks have no terminal.
fn is_in_srun_shell(variable: &dyn Fn(&str) -> Option<String>) -> bool {
    let task = variable("SLURM_TASK_PID").and_then(|id| Process::find(&id));
    variable("SLURM_PTY_PORT").is_some() && task.is_none_or(|task| task.has_terminal)
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(part, count)| Some((part.parse::<u32>().ok()?, count.parse().ok()?)));
        let (part, count) = numbers
            .filter(|&(part, count)| (1..=count).contains(&part))
            .ok_or("expected I/N, with I from 1 to N")?;
        Ok(Self { index: part - 1, count, local_rank: None })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "part {} of {}", self.index + 1, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::Share;

    fn read(variables: &str) -> Result<Share, String> {
        let variables = variables.replace("A_", "SLURM_ARRAY_TASK_");
        let value = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        Share::from_variables(&value)
    }

    fn share(variables: &str) -> String {
        read(variables).map_or_else(|why| why, |share| share.to_string())
    }

    #[test]
    fn the_shell_of_srun_does_all_the_work_unless_it_starts_mpirun() {
        let shell = "SLURM_PTY_PORT=4711 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4";
        assert_eq!(share(shell), "part 1 of 1");
        assert_eq!(share(&format!("{shell} PMI_RANK=0 PMI_SIZE=4")), "part 1 of 1");
        assert_eq!(share(&format!("{shell} PMI_RANK=0 PMI_SIZE=2 MPI_LOCALRANKID=0")), "part 1 of 2");
    }

    #[test]
    fn the_rank_on_a_machine_comes_from_the_innermost_launcher() {
        let local_rank = |variables| read(variables).unwrap().local_rank;
        assert_eq!(local_rank("PMI_RANK=5 PMI_SIZE=8 SLURM_LOCALID=1"), Some(1));
        assert_eq!(local_rank("PMI_RANK=5 PMI_SIZE=8 SLURM_LOCALID=0 MPI_LOCALRANKID=2"), Some(2));
    }

    #[test]
    fn each_launcher_gives_its_own_share() {
        assert_eq!(share(""), "part 1 of 1");
        assert_eq!(share("SLURM_PROCID=0 SLURM_NTASKS=8"), "part 1 of 1");
        assert_eq!(share("SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8"), "part 6 of 8");
        assert_eq!(share("PMI_RANK=1 PMI_SIZE=2 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=3"), "part 2 of 2");
        assert_eq!(share("A_ID=7 A_MIN=1 A_MAX=10 A_STEP=3 A_COUNT=4"), "part 3 of 4");
        assert_eq!(share("A_ID=3 A_MIN=1 A_MAX=5 A_STEP=1 A_COUNT=3"), "part 2 of 3");
        assert_eq!(share("A_ID=1 A_COUNT=3 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2"), "part 4 of 6");
    }

    #[test]
    fn variables_that_would_leave_work_out_are_refused() {
        assert!(share("A_ID=2 A_MIN=1 A_MAX=9 A_STEP=1 A_COUNT=3").contains("not evenly spaced"));
        assert!(share("A_ID=1 A_MIN=1 A_MAX=8 A_STEP=1 A_COUNT=3").contains("not evenly spaced"));
        assert!(share("A_ID=1").contains("but not SLURM_ARRAY_TASK_COUNT"));
        assert!(share("PMI_RANK=2 PMI_SIZE=2").contains("PMI_RANK is 2, but PMI_SIZE is 2"));
        assert!(share("PMI_RANK=x PMI_SIZE=2").contains("not a number"));
    }
}
