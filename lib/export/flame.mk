# The flame graph's page, with its style and its modules joined into one script, is built into prof.
FLAME_WEB := lib/export/flame/web
FLAME_MODULES := $(patsubst %,$(FLAME_WEB)/%.mjs, \
	dom format data noise state order selection layout graph tooltip strip tracks panel main)

$(BUILD)/flame/page.html: $(FLAME_WEB)/page.html $(FLAME_WEB)/page.css $(FLAME_MODULES)
	@mkdir -p $(@D)
	@echo '  WEB     $@'
	@sed -e '/^import /d' -e 's/^export //' $(FLAME_MODULES) >$(@D)/page.js
	@sed -e '/^<style>$$/r $(FLAME_WEB)/page.css' -e '/^<script type="module">$$/r $(@D)/page.js' $< >$@

$(BUILD)/lib/export/flame/page.o: $(BUILD)/flame/page.html
CPPFLAGS += -DFLAME_PAGE='"$(BUILD)/flame/page.html"'
