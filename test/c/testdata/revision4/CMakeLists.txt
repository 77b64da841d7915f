cmake_minimum_required(VERSION 3.18)
project(handoff C)

add_subdirectory(semaphores)

add_executable(handoff handoff.c)
target_link_libraries(handoff PRIVATE semaconf::semaphores)
