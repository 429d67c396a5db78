//! Drives the real binary. These tests need an OpenCL device and a C++ compiler, and no GPU.

mod capture;
mod cases;
mod compare;
mod explain;
mod fletcher;
mod genz;
mod goldens;
mod hardening_interruptions;
mod hardening_text;
mod heat3d;
mod init;
mod machines;
mod manual;
mod mcubes;
mod mutate;
mod pagani;
mod ports;
mod report;
mod report_page;
mod rtm_check;
mod rtm_survey;
mod sanitize;
mod speed;
mod support;
mod tdvie;
mod verdicts;
