# Written by `portproof migrate --program`. Build with: cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)

project(migrated C CXX)

@settings@
find_package(Threads REQUIRED)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# CUDA's runtime API on OpenCL. It finds OpenCL's loader when the program runs.
file(GLOB runtime_sources portproof/src/*.cpp)
add_library(portproof_runtime STATIC ${runtime_sources})
set_target_properties(portproof_runtime PROPERTIES CXX_STANDARD 17 UNITY_BUILD ON)
target_compile_options(portproof_runtime PRIVATE -O1)
target_include_directories(portproof_runtime SYSTEM PUBLIC portproof/include)
target_link_libraries(portproof_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# The .cu files are plain C++ now. Their device code is in the .cl files.
set_source_files_properties(${cuda_sources} PROPERTIES
    LANGUAGE CXX
    COMPILE_OPTIONS "${cuda_options};-Wno-unknown-pragmas;-Wno-unused-parameter;-Wno-unused-function;-Wno-psabi;-includecuda_runtime.h")
add_executable(migrated_program ${cuda_sources} ${other_sources})
set_target_properties(migrated_program PROPERTIES OUTPUT_NAME ${program} CXX_STANDARD ${standard})
target_include_directories(migrated_program PRIVATE ${include_folders})
target_compile_options(migrated_program PRIVATE ${options} ${preprocessor_options})
target_link_options(migrated_program PRIVATE ${options})
target_link_directories(migrated_program PRIVATE ${library_folders})
target_link_libraries(migrated_program PRIVATE portproof_runtime ${libraries})

# Intel's runtime for CPUs may bring a newer libstdc++, and does not load into a program that has the system's.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE static_cxx)
if(IS_ABSOLUTE "${static_cxx}" AND libraries MATCHES "^(-lm;?|-lpthread;?)*$")
    target_link_options(migrated_program PRIVATE -static-libstdc++)
endif()

function(write_bytes digits file)
    string(REGEX REPLACE ".." "0x\\0," bytes "${digits}")
    file(CONFIGURE OUTPUT "${file}" CONTENT "${bytes}0")
endfunction()

# Puts the text of STEM.cl into the program, again whenever it changes. Its CPU form goes in only if it is of that text.
function(add_port name stem)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${stem}.cl" "${stem}.cpu.cl")
    file(READ "${stem}.cl" digits HEX)
    write_bytes("${digits}" "ports/${name}.bytes")
    file(SHA256 "${PROJECT_SOURCE_DIR}/${stem}.cl" sum)
    file(STRINGS "${stem}.cpu.cl" heading LIMIT_COUNT 1)
    file(READ "${stem}.cpu.cl" digits HEX)
    if(NOT heading MATCHES "${sum}")
        message(NOTICE "${stem}.cl has been edited, and is slower on PoCL until you run: portproof cpu-form ${stem}.cl")
        set(digits "")
    endif()
    write_bytes("${digits}" "ports/${name}.cpu.bytes")
    add_library(port_${name} OBJECT "${stem}.port.cpp")
    target_include_directories(port_${name} PRIVATE "${PROJECT_BINARY_DIR}/ports")
    target_link_libraries(port_${name} PRIVATE portproof_runtime)
    target_link_libraries(migrated_program PRIVATE port_${name})
endfunction()


# Stands for one of CUDA's libraries, on top of one for OpenCL.
function(add_adapter name header options libraries what_it_needs)
    include(CheckCXXSourceCompiles)
    set(CMAKE_REQUIRED_DEFINITIONS ${options})
    check_cxx_source_compiles("#if __has_include(<${header}>)\nint main() {}\n#endif" has_${name})
    if(NOT has_${name})
        unset(has_${name} CACHE)
        message(FATAL_ERROR "${what_it_needs}")
    endif()
    file(GLOB sources portproof/adapters/${name}/*.cpp)
    add_library(${name} STATIC ${sources})
    set_target_properties(${name} PROPERTIES CXX_STANDARD 17 UNITY_BUILD ON)
    target_compile_options(${name} PRIVATE -O1 ${options})
    target_include_directories(${name} PRIVATE portproof/src portproof/adapters)
    target_link_libraries(${name} PRIVATE portproof_runtime ${libraries})
    target_link_libraries(migrated_program PRIVATE ${name})
endfunction()

