# A firmware that is not id3gen's: a model as a component, another as a header, and the harness.
cmake_minimum_required(VERSION 3.13)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_COMPILER_WORKS ON)
set(CMAKE_C_FLAGS "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -O3 -ffast-math")
project(firmware C)
add_compile_options(-std=c99 -Wall -Wextra -Wconversion -Wmissing-prototypes -pedantic -Werror)

add_subdirectory(penguins)
add_executable(firmware startup.c main.c)
target_link_libraries(firmware penguins)
target_link_options(firmware PRIVATE -nostartfiles --specs=nano.specs -T${CMAKE_SOURCE_DIR}/link.ld)

file(GLOB HARNESS CONFIGURE_DEPENDS harness/*.c)
target_sources(firmware PRIVATE ${HARNESS})
target_include_directories(firmware PRIVATE harness .)
