# bin/ortdiag, with all that it loads in lib/ortdiag. The tree can be moved.
install(CODE "execute_process(COMMAND [[${Python_EXECUTABLE}]] -I [[${PROJECT_SOURCE_DIR}/tools/relocate.py]]
                                      [[${PROJECT_BINARY_DIR}]] \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
                              COMMAND_ERROR_IS_FATAL ANY)")
