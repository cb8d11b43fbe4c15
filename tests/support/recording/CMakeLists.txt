add_executable(record_job record_job.c)
target_link_libraries(record_job PRIVATE store)
