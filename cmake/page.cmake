# Joins the HTML page's sources into one text, which is built into the report library.
set(page_folder ${PROJECT_SOURCE_DIR}/reports/page)
set(page_scripts base.js summary.js time.js layout.js islands.js strip.js roofline.js table.js main.js)
list(TRANSFORM page_scripts PREPEND ${page_folder}/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_folder}/page.html ${page_folder}/page.css
                                                               ${page_scripts})

foreach(script IN LISTS page_scripts)
  file(READ ${script} text)
  string(APPEND PAGE_SCRIPT "${text}\n")
endforeach()
file(READ ${page_folder}/page.css PAGE_STYLE)
file(READ ${page_folder}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT generated/page.inc CONTENT "R\"ortdiag_page(@page@)ortdiag_page\"" @ONLY)
target_include_directories(ortdiag_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
