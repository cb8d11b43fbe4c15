find_path(HPDF_INCLUDE_DIR hpdf.h REQUIRED)
find_library(HPDF_LIBRARY hpdf REQUIRED)
find_file(DDLB_FONT DejaVuSans.ttf REQUIRED DOC "The font that is built into ddlb-report"
  PATH_SUFFIXES fonts share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts share/fonts/dejavu
    share/fonts/truetype share/fonts/TTF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(report STATIC ${sources})
target_include_directories(report SYSTEM PRIVATE ${HPDF_INCLUDE_DIR})
target_link_libraries(report PUBLIC store PRIVATE ${HPDF_LIBRARY})
set_source_files_properties(canvas/font.c PROPERTIES
  COMPILE_DEFINITIONS DDLB_FONT="${DDLB_FONT}" OBJECT_DEPENDS ${DDLB_FONT})

add_executable(ddlb-report main.c)
target_link_libraries(ddlb-report PRIVATE report)
install_program(ddlb-report analysis)
