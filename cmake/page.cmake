# Joins the sources of each HTML page into one text, which is built into the report library.
function(ortdiag_embed_page name)
  set(folder ${PROJECT_SOURCE_DIR}/reports/page)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE scripts)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name}.html ${folder}/page.css ${scripts})

  foreach(script IN LISTS scripts)
    file(READ ${script} text)
    string(APPEND PAGE_SCRIPT "${text}\n")
  endforeach()
  file(READ ${folder}/page.css PAGE_STYLE)
  file(READ ${folder}/${name}.html page)
  string(CONFIGURE "${page}" page @ONLY)
  file(CONFIGURE OUTPUT generated/${name}_page.inc CONTENT "R\"ortdiag_page(@page@)ortdiag_page\"" @ONLY)
endfunction()

ortdiag_embed_page(model elements.js base.js summary.js time.js layout.js islands.js strip.js roofline.js table.js main.js)
ortdiag_embed_page(program elements.js program.js)
target_include_directories(ortdiag_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
