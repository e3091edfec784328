# lanegen gen '2^255 - 19' --name p255 --out .
# cmake -B build && cmake --build build && build/example
cmake_minimum_required(VERSION 3.13)
project(example C ASM)

file(GLOB sources CONFIGURE_DEPENDS p255/*.c p255/*.S)
add_library(p255 STATIC ${sources})
target_include_directories(p255 PUBLIC p255)

add_executable(example main.c)
target_link_libraries(example PRIVATE p255)
