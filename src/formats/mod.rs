//! Arrays in files: NumPy, raw, SEG-Y and SU, and pictures of them.
