# drive_engine runs the engine on stand-ins for a GPU and its transports, and with planted faults.
if(TARGET runner)
  # The MPI transport once more, cutting transfers into pieces as it does beyond 2 GiB.
  add_library(small_mpi_pieces OBJECT ${PROJECT_SOURCE_DIR}/runner/drivers/mpi/mpi_transport.c)
  target_compile_definitions(small_mpi_pieces PRIVATE MAX_CALL_BYTES=255
    mpi_transport=small_piece_transport mpi_built_with_cuda=small_piece_built_with_cuda)
  target_link_libraries(small_mpi_pieces PRIVATE runner)

  add_executable(drive_engine drive_engine.c faults.c stream_device.c stream_transports.c)
  target_link_libraries(drive_engine PRIVATE small_mpi_pieces runner)
endif()
