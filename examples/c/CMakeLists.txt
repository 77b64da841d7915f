cmake_minimum_required(VERSION 3.17)
project(server C)

add_subdirectory(semaphores)

add_executable(server server.c)
target_link_libraries(server PRIVATE semaconf::sema)
