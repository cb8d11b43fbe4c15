pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(DDLB_PYTHON python3 REQUIRED DOC "A Python with pytest, h5py, SciPy and jsonschema")

# Test programs stay out of bin/, which holds only the product.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
# GCC 12's leak check takes a thread-local block that starts 16 bytes into a page for one with an
# old glibc's header, and crashes on it, unless it is kept from tracking those blocks.
string(JOIN : leak_options
  suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp print_suppressions=0 intercept_tls_get_addr=0)
set(test_environment G_SLICE=always-malloc DDLB_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1
  LSAN_OPTIONS=${leak_options})

# unit/LIBRARY/NAME_test.c is a cmocka program. The folder's other sources support its tests.
function(add_unit_tests library)
  file(GLOB tests CONFIGURE_DEPENDS unit/${library}/*_test.c)
  file(GLOB support CONFIGURE_DEPENDS unit/${library}/*.c)
  list(FILTER support EXCLUDE REGEX "_test\\.c$")
  add_library(${library}_test_support STATIC unit/check.c ${support})
  target_link_libraries(${library}_test_support PUBLIC ${library} PkgConfig::CMOCKA)
  foreach(source IN LISTS tests)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${library}_test_support)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 900)
  endforeach()
endfunction()

foreach(library runner report store)
  if(TARGET ${library})
    add_unit_tests(${library})
    list(APPEND cli_folders ${CMAKE_CURRENT_SOURCE_DIR}/cli/${library})
  endif()
endforeach()

# cli/LIBRARY/test_NAME.py drives the programs. Many of them wait, hence more workers than cores.
include(ProcessorCount)
ProcessorCount(cores)
math(EXPR workers "${cores} + 2")
set(pytest ${CMAKE_COMMAND} -E env ${test_environment} ${DDLB_PYTHON} -m pytest -q -rsfE
  -p no:cacheprovider ${cli_folders})
add_custom_target(cli_tests USES_TERMINAL VERBATIM
  COMMAND ${pytest} -m "not alone" --numprocesses ${workers} --maxprocesses 12 --dist loadgroup)
if(TARGET runner)
  add_custom_command(TARGET cli_tests POST_BUILD VERBATIM COMMAND ${pytest} -m alone)
endif()

# Any other folder with programs of its own builds them itself.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt support/*/CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
