# What scikit-build-core builds. The compiler and the libraries come from conda-forge and not from pip, so this hands the
# work to the Makefile, and packs what `cmake --install` gives.
cmake_minimum_required(VERSION 3.21)
project(ortdiag_wheel LANGUAGES NONE)

set(ORTDIAG_BUILD "" CACHE PATH "A finished build to pack, in place of running make")
if(NOT ORTDIAG_BUILD)
  cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
  set(ORTDIAG_BUILD ${root}/build)
  find_program(MAKE make REQUIRED)
  # pip isolates its build through PYTHONPATH, which must not reach the environment's own Python.
  add_custom_target(program ALL ${CMAKE_COMMAND} -E env --unset=PYTHONPATH ${MAKE} -C ${root} program
                    USES_TERMINAL VERBATIM)
endif()

# pip puts scripts in PREFIX/bin and data in PREFIX, so the installed tree is the same as CMake's.
install(CODE "
  execute_process(COMMAND [[${CMAKE_COMMAND}]] --install [[${ORTDIAG_BUILD}]] --prefix [[${SKBUILD_DATA_DIR}]]
                  COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME [[${SKBUILD_DATA_DIR}/bin/ortdiag]] [[${SKBUILD_SCRIPTS_DIR}/ortdiag]])")
