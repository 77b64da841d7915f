cmake_minimum_required(VERSION 3.18)
project(handoff C)

# Where semaconf can run its probes, its choice outranks that of semaphores.h.
set(SEMAPHORE_LIBS -pthread)
find_program(SEMACONF semaconf)
if(SEMACONF AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " runner)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env "CC=${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1}"
            "CFLAGS=${CMAKE_C_FLAGS}" "LDFLAGS=${CMAKE_EXE_LINKER_FLAGS}"
            ${SEMACONF} probe --format cmake "--exec=${runner}"
    WORKING_DIRECTORY ${CMAKE_BINARY_DIR} OUTPUT_VARIABLE probed)
  cmake_language(EVAL CODE "${probed}")
  string(REGEX MATCH "USE_[A-Z0-9_]+" choice "${probed}")
endif()

add_executable(handoff handoff.c)
target_compile_definitions(handoff PRIVATE ${choice})
target_link_libraries(handoff ${SEMAPHORE_LIBS})
