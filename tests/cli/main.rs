//! Drives the real binary. These tests need an OpenCL device and a C++ compiler, and no GPU.

mod capture;
mod cases;
mod compare;
mod explain;
mod goldens;
mod init;
mod machines;
mod manual;
mod mutate;
mod ports;
mod report;
mod report_page;
mod rtm_check;
mod rtm_survey;
mod sanitize;
mod speed;
mod support;
mod verdicts;
