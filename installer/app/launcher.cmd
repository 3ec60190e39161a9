@echo off
rem Starts the app, and passes its arguments on. start-app.json says what to run.
setlocal EnableExtensions DisableDelayedExpansion
set "PYTHONHOME="
set "PYTHONPATH="
set "PYTHONNOUSERSITE=1"
set "PATH=%~dp0;%~dp0Scripts;%~dp0Library\bin;%PATH%"
if not exist "%~dp0.zludapack\journal.json" goto whole
if exist "%~dp0.zludapack\updater.exe" "%~dp0.zludapack\updater.exe" repair "%~dp0."
if not exist "%~dp0.zludapack\journal.json" goto whole
echo An update of this app is under way, or was cut off. Let it end, or run it again.
pause
exit /b 6

:whole
set "ZLUDAPACK_UNFIT="
if not exist "%~dp0zludapack.exe" goto start
if not exist "%~dp0.zludapack\staged\ready.json" goto current
copy /y "%~dp0zludapack.exe" "%~dp0.zludapack\updater.exe" >nul
rem cmd goes on at this place in the new version's file, so no line down to the next may ever change.
"%~dp0.zludapack\updater.exe" update "%~dp0." --downloaded 1>&2

:current
"%~dp0zludapack.exe" setup "%~dp0." --if-needed
if "%ERRORLEVEL%"=="5" set "ZLUDAPACK_UNFIT=1"

:start
"%~dp0python.exe" -s "%~dp0start-app.py" %*
exit /b %ERRORLEVEL%
